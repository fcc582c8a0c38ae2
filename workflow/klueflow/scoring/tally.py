"""Metrics as functions of per-row counts, so that thousands of resamples are one matrix product."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from klueflow.base.files import Record

Arrays = dict[str, np.ndarray]
Rescale = Callable[[list[Any]], list[Any]]
# Weights in memory at once.
CHUNK_CELLS = 2_000_000
# Less than this is a rounding error.
TINY = 1e-9
# The class of an item that one side lacks.
NOTHING = -1


@dataclass(frozen=True, eq=False)
class Source:
    """What a tally is counted from, so that two runs' predictions can be counted together."""

    count: Callable[[list[Record], list[Record]], "Tally"]
    rows: list[Record]
    lines: list[Record]
    # What it is a part of, and which rows.
    whole: "tuple[Source, np.ndarray] | None" = None
    _joined: dict[Hashable, "Tally"] = field(default_factory=dict, init=False, repr=False)

    def tally(self) -> "Tally":
        return replace(self.count(self.rows, self.lines), source=self)

    def of_rows(self, rows: np.ndarray) -> "Source":
        part = [self.rows[i] for i in rows], [self.lines[i] for i in rows]
        return Source(self.count, *part, (self, rows))

    def joined(self, other: "Source", rescale: Rescale | None = None) -> "Tally":
        """Its rows and then the other's. Kept, since each metric asks for it."""
        if self.whole and other.whole and not rescale:
            (first, rows), (second, others) = self.whole, other.whole
            return first.joined(second).of_rows(np.r_[rows, len(first.rows) + others])
        if (other, rescale) not in self._joined:
            own, theirs = (rescale(s.lines) if rescale else s.lines for s in (self, other))
            both = Source(self.count, self.rows + other.rows, own + theirs)
            self._joined[other, rescale] = both.tally()
        return self._joined[other, rescale]


@dataclass(frozen=True)
class Tally:
    # Each has a row per example, and may have a column per class.
    counts: Mapping[str, np.ndarray | csr_array]
    # From the totals of the counts, which have a row per resample, to the metrics.
    finish: Callable[[Arrays], Arrays]
    # Metrics that need the weights themselves.
    ranked: Mapping[str, Callable[[np.ndarray], np.ndarray]] = field(default_factory=dict)
    # Metrics that ignore the scale of the predictions, and how to put lines on a standard one.
    rescaled: Mapping[str, Rescale] = field(default_factory=dict)
    source: Source | None = None

    def metrics(self, weights: np.ndarray) -> Arrays:
        """`weights` says how often each resample (a row) drew each example. Undefined is NaN."""
        totals = {name: weights @ counts for name, counts in self.counts.items()}
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.finish(totals) | {name: of(weights) for name, of in self.ranked.items()}

    def point(self) -> dict[str, float]:
        return dict(self._point)

    def values(self) -> dict[str, float | None]:
        """The score itself, with None for an undefined metric."""
        return {name: v if np.isfinite(v) else None for name, v in self._point.items()}

    @cached_property
    def _point(self) -> dict[str, float]:
        size = next(iter(self.counts.values())).shape[0]
        return {name: float(value[0]) for name, value in self.metrics(np.ones((1, size))).items()}

    def of_rows(self, rows: np.ndarray) -> "Tally":
        """Without the ranked metrics."""
        counts = {name: counts[rows] for name, counts in self.counts.items()}
        source = self.source.of_rows(rows) if self.source else None
        return replace(self, counts=counts, ranked={}, source=source)


def columns(**values: Iterable[Any]) -> Arrays:
    return {name: np.array(list(column), dtype=float) for name, column in values.items()}


def means(**values: Iterable[Any]) -> Tally:
    """For metrics that are plain means of a score per row."""
    counts = columns(**values)
    counts["rows"] = np.ones_like(next(iter(counts.values())))
    return Tally(counts, lambda totals: {name: totals[name] / totals["rows"] for name in values})


def sparse_class_counts(
    pairs_by_row: Iterable[Iterable[tuple[Hashable, Hashable]]], classes: Sequence[Hashable] = ()
) -> csr_array:
    """Two columns a class, for F1: its hits, and its gold plus predicted items.

    Pairs are (gold, predicted), with None for an item that one side lacks.
    """
    number_of = {name: number for number, name in enumerate(classes)}
    rows, cells = 0, []
    for pairs in pairs_by_row:
        for gold, predicted in pairs:
            for name in (gold, predicted):
                if name is not None:
                    cells.append((rows, 2 * number_of.setdefault(name, len(number_of)) + 1))
            if gold == predicted and gold is not None:
                cells.append((rows, 2 * number_of[gold]))
        rows += 1
    places = tuple(np.array(cells, dtype=int).reshape(-1, 2).T)
    # A cell that is listed twice is summed.
    return csr_array((np.ones(len(cells)), places), (rows, 2 * max(len(number_of), 1)))


def numbered_class_counts(
    rows: np.ndarray, gold: np.ndarray, predicted: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    """`sparse_class_counts` from each item's row and classes. `shape` is rows by classes."""
    in_gold, given = gold != NOTHING, predicted != NOTHING
    hit = in_gold & (gold == predicted)
    places = (
        np.r_[rows[in_gold], rows[given], rows[hit]],
        np.r_[2 * gold[in_gold] + 1, 2 * predicted[given] + 1, 2 * gold[hit]],
    )
    return csr_array((np.ones(len(places[0])), places), (shape[0], 2 * max(shape[1], 1)))


def class_counts(
    pairs_by_row: Iterable[Iterable[tuple[Hashable, Hashable]]], classes: Sequence[Hashable] = ()
) -> np.ndarray:
    """`sparse_class_counts` in full, which is faster where a row has many of the classes."""
    return np.asarray(sparse_class_counts(pairs_by_row, classes).toarray())


def f1_of_classes(totals: np.ndarray) -> np.ndarray:
    """From the totals of `class_counts`. NaN for a class on neither side."""
    return np.asarray(200 * totals[:, ::2] / totals[:, 1::2])


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.nansum(values, 1) / np.isfinite(values).sum(1))


def combined(*tallies: Tally) -> Tally:
    return Tally(
        {name: counts for tally in tallies for name, counts in tally.counts.items()},
        lambda totals: {name: v for tally in tallies for name, v in tally.finish(totals).items()},
    )


def silence(abstained: Iterable[Any], invented: Iterable[Any]) -> Tally:
    """From each row's percent of abstentions, and its number of invented answers."""
    total = Tally(
        columns(invented_answers=invented), lambda t: {"invented_answers": t["invented_answers"]}
    )
    return combined(means(abstention_rate=abstained), total)


def per_row(scores: Sequence[Mapping[str, float | None]]) -> Tally:
    """From each row scored alone, where every metric is a mean but for the invented answers."""
    averaged = [name for name in scores[0] if name not in ("abstention_rate", "invented_answers")]
    tally = means(**{name: [score[name] for score in scores] for name in averaged})
    if len(averaged) == len(scores[0]):
        return tally
    silent = ([score[name] for score in scores] for name in ("abstention_rate", "invented_answers"))
    return combined(tally, silence(*silent))
