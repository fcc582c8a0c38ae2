from collections.abc import Sequence
from operator import itemgetter

import numpy as np
from scipy.sparse import csr_array, vstack

from klueflow.base.files import Record
from klueflow.base.shapes import LabelledRow, Line
from klueflow.scoring.scorer import Score, Scorer, are_numbers, label_fault
from klueflow.scoring.tally import (
    Tally,
    columns,
    combined,
    mean_of_defined,
    silence,
)

NO_RELATION = "no_relation"
ORDER = ("micro_f1", "auprc", "abstention_rate", "invented_answers")


class ReRow(LabelledRow):
    subject_entity: Record
    object_entity: Record


class PrecisionRecall:
    """AUPRC under any weights: by trapezoids, and so not average precision."""

    def __init__(self, gold: np.ndarray, confidences: np.ndarray) -> None:
        """`gold` is row by class. Only a threshold that takes in a gold row adds area."""
        blocks, self.sizes = [], []
        for is_gold, confidence in zip(gold.T, confidences.T, strict=True):
            levels = np.unique(-confidence[is_gold])
            place = np.searchsorted(levels, -confidence)
            rows = np.flatnonzero(place < len(levels))
            # Per level: the rows between it and the one before, those at it, and the gold at it.
            at = levels[place[rows]] == -confidence[rows]
            hits = np.flatnonzero(is_gold)
            cells = np.r_[3 * place[rows] + at, 3 * place[hits] + 2], np.r_[rows, hits]
            blocks.append(csr_array((np.ones(len(cells[0])), cells), (3 * len(levels), len(gold))))
            self.sizes.append(3 * len(levels))
        self.groups = vstack(blocks, format="csr")

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        totals, areas = self.groups @ np.ascontiguousarray(weights.T), []
        for block in np.split(totals, np.cumsum(self.sizes)[:-1]):
            between, at, hits = block[0::3], block[1::3], block[2::3]
            taken, right = np.cumsum(between + at, 0), np.cumsum(hits, 0)
            # The curve starts at a precision of 1.
            before = np.where(taken > at, (right - hits) / (taken - at), 1)
            areas.append((hits * (before + right / np.maximum(taken, 1))).sum(0) / hits.sum(0))
        return 50 * mean_of_defined(np.array(areas).T)


def area_under_precision_recall(is_gold: np.ndarray, confidence: np.ndarray) -> float:
    """Of one class."""
    area = PrecisionRecall(is_gold[:, None], confidence[:, None].astype(float))
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(area(np.ones((1, len(is_gold))))[0])


def confidences(lines: list[Line], labels: Sequence[str]) -> np.ndarray | None:
    """Row by class. An unanswered row is the least sure of each. None without probabilities."""
    given = [place for place, line in enumerate(lines) if line["prediction"] is not None]
    if not given or not all("probabilities" in lines[place] for place in given):
        return None
    found = np.full((len(lines), len(labels)), -np.inf)
    in_order = itemgetter(*labels)
    found[given] = np.array([in_order(lines[i]["probabilities"]) for i in given], float).reshape(
        len(given), -1
    )
    return found


def as_ranks(lines: list[Line]) -> list[Line]:
    """Each probability becomes the number of rows that are less sure of that class."""
    labels = next((list(line["probabilities"]) for line in lines if "probabilities" in line), [])
    if (by_row := confidences(lines, labels)) is None:
        return lines
    ranks = np.array([np.searchsorted(np.sort(own), own) for own in by_row.T]).T.tolist()
    return [
        line | {"probabilities": dict(zip(labels, own, strict=True))}
        for line, own in zip(lines, ranks, strict=True)
    ]


def undefined(weights: np.ndarray) -> np.ndarray:
    return np.full(len(weights), np.nan)


def tally(rows: list[ReRow], lines: list[Line], labels: Sequence[str]) -> Tally:
    gold = np.array([row["label"] for row in rows])
    predicted = np.array([line["prediction"] or "" for line in lines])
    related, abstained = gold != NO_RELATION, predicted == NO_RELATION
    answered = ~abstained & (predicted != "")
    # Where the gold has no relation, only a false one can make a row count as wrong.
    claimed = answered | (~abstained & ~related)
    counts = columns(hits=related & (gold == predicted), items=1 * related + claimed)
    micro = Tally(counts, lambda t: {"micro_f1": np.nan_to_num(200 * t["hits"] / t["items"])})
    both = combined(micro, silence(100 * abstained, answered & ~related))
    if (sure := confidences(lines, labels)) is None:
        return Tally(both.counts, both.finish, {"auprc": undefined})
    auprc = PrecisionRecall(gold[:, None] == np.array(labels), sure)
    return Tally(both.counts, both.finish, {"auprc": auprc}, {"auprc": as_ranks})


class ReScorer(Scorer[ReRow]):
    unanswered_means = (
        "For micro_f1 each is a missed relation, or a false one where the gold has none. For auprc "
        "it comes last in every class. It is neither an abstention nor an invented answer."
    )

    def respelled(self, line: Line) -> Line:
        given = line.get("probabilities")
        if isinstance(given, dict):
            spelled = dict(zip(self.spell(list(given)), given.values(), strict=True))
            # Two spellings of one label stay apart, and are refused.
            line = line | {"probabilities": spelled if len(spelled) == len(given) else given}
        return super().respelled(line)

    def fault(self, row: ReRow, line: Line) -> str | None:
        if problem := label_fault(line["prediction"], self.labels):
            return problem
        if "probabilities" not in line:
            return None
        probabilities = line["probabilities"]
        if not isinstance(probabilities, dict):
            return 'auprc needs "probabilities", an object that maps each label to a number'
        if tuple(probabilities) != self.labels and (
            odd := sorted({*probabilities} ^ {*self.labels})
        ):
            return f"probabilities has missing or unknown labels: {', '.join(odd)}"
        return None if are_numbers(probabilities.values()) else "a probability is not a number"

    def score(self, rows: list[ReRow], lines: list[Line]) -> Score:
        in_gold, notes = {row["label"] for row in rows}, []
        if not any("probabilities" in line for line in lines):
            notes.append("auprc is unavailable: it needs each class's probability, not only labels")
        elif absent := [label for label in self.labels if label not in in_gold]:
            notes.append(f"auprc leaves out classes with no gold row: {', '.join(absent)}")
        if NO_RELATION not in self.labels:
            notes.append(f"no label is spelled {NO_RELATION}, so every class counts as a relation")
        found = tally(rows, lines, self.labels).values()
        return Score({name: found[name] for name in ORDER}, len(rows), notes)


SCORER = ReScorer
