from collections.abc import Sequence
from itertools import chain

import numpy as np

from klueflow.base.shapes import Line, Row
from klueflow.scoring.scorer import Score, Scorer, labels_fault, sequence_fault
from klueflow.scoring.tally import (
    NOTHING,
    Arrays,
    Tally,
    f1_of_classes,
    mean_of_defined,
    numbered_class_counts,
)
from klueflow.tasks.ner.spec import entities

# The official code scores two positions beyond each sentence as O. We take them as right.
OFFICIAL_PADDING = ["O", "O"]


class NerRow(Row):
    text: str
    tags: list[str]


def without_spaces(row: NerRow, tags: list[str]) -> list[str]:
    return [tag for character, tag in zip(row["text"], tags, strict=True) if character != " "]


def entity_pairs(row: NerRow, line: Line) -> list[tuple[str | None, str | None]]:
    gold, predicted = (
        entities(without_spaces(row, tags)) for tags in (row["tags"], line["prediction"])
    )
    return [
        (e[0] if e in gold else None, e[0] if e in predicted else None)
        for e in sorted(gold | predicted)
    ]


def finish(totals: Arrays) -> Arrays:
    by_tag = f1_of_classes(totals["tags"])
    return {
        "entity_macro_f1": mean_of_defined(f1_of_classes(totals["entities"])),
        "character_macro_f1": np.nan_to_num(by_tag, nan=100).mean(1),
        "character_macro_f1_without_o": mean_of_defined(by_tag[:, 1:]),
    }


def tally(rows: list[NerRow], lines: list[Line], labels: Sequence[str]) -> Tally:
    """All sentences are counted at once, end to end, with the tags as numbers."""
    given = [x["prediction"] or [None] * len(r["text"]) for r, x in zip(rows, lines, strict=True)]
    sides = [list(chain.from_iterable(own)) for own in ([row["tags"] for row in rows], given)]
    tags = list(dict.fromkeys([*labels, "O", *sorted({*sides[0], *sides[1]} - {None})]))
    number_of = {None: NOTHING} | {tag: number for number, tag in enumerate(tags)}
    text = "".join(row["text"] for row in rows).encode("utf-32-le", "surrogatepass")
    is_kept = np.frombuffer(text, np.uint32) != ord(" ")
    row_of = np.repeat(np.arange(len(rows)), [len(row["text"]) for row in rows])[is_kept]
    gold, predicted = (np.fromiter(map(number_of.get, own), np.int32)[is_kept] for own in sides)

    padded = np.tile(np.arange(len(rows)), len(OFFICIAL_PADDING))
    padding = np.full(len(padded), number_of["O"])
    by_tag = (np.r_[row_of, padded], np.r_[gold, padding], np.r_[predicted, padding])
    kinds = {tag[2:]: None for tag in tags if tag.startswith("B-")}
    (gold_types, gold_ends), (types, ends) = (
        _spans(own, row_of, tags) for own in (gold, predicted)
    )
    # Two entities that start together and end apart are two items.
    apart = gold_ends != ends
    by_type = (
        np.r_[row_of, row_of[apart]],
        np.r_[gold_types, np.full(apart.sum(), NOTHING)],
        np.r_[np.where(apart, NOTHING, types), types[apart]],
    )
    counts = {
        "entities": numbered_class_counts(*by_type, (len(rows), len(kinds))),
        "tags": numbered_class_counts(*by_tag, (len(rows), len(tags))),
    }
    return Tally(counts, finish)


def _spans(numbers: np.ndarray, row_of: np.ndarray, tags: list[str]) -> tuple[np.ndarray, ...]:
    """At the start of each entity that `entities` finds, its type's number and its end."""
    kinds = [tag[2:] for tag in tags if tag.startswith("B-")]
    # The last item is for NOTHING.
    type_of = np.array([kinds.index(t[2:]) if t[2:] in kinds else NOTHING for t in [*tags, ""]])
    starts, goes_on = (
        np.array([t.startswith(e) for t in [*tags, ""]])[numbers] for e in ("B-", "I-")
    )
    types = type_of[numbers]
    goes_on[1:] &= (types[1:] == types[:-1]) & (row_of[1:] == row_of[:-1])
    breaks = np.r_[np.flatnonzero(~goes_on), len(numbers)]
    ends = np.zeros(len(numbers), int)
    ends[starts] = breaks[np.searchsorted(breaks, np.flatnonzero(starts), "right")]
    return np.where(starts, types, NOTHING), ends


def entity_macro_f1(gold: list[str], predicted: list[str]) -> float | None:
    """Of one sequence of tags, with no spaces among its characters."""
    row = NerRow(id="", text="_" * len(gold), tags=gold)
    return tally([row], [Line(id="", prediction=predicted)], ["O"]).values()["entity_macro_f1"]


class NerScorer(Scorer[NerRow]):
    unanswered_means = "Each misses all of its entities and the tag of every character, O too."

    def fault(self, row: NerRow, line: Line) -> str | None:
        tags = line["prediction"]
        what = "tags (one per character, spaces too)"
        return sequence_fault(tags, len(row["text"]), what) or labels_fault(tags, self.labels)

    def score(self, rows: list[NerRow], lines: list[Line]) -> Score:
        metrics = tally(rows, lines, self.labels).values()
        undefined = (name for name, value in metrics.items() if value is None)
        return Score(
            metrics, len(rows), [f"{name} is undefined: no entity occurs" for name in undefined]
        )

    def is_right(self, row: NerRow, line: Line) -> bool:
        if line["prediction"] is None:
            return False
        gold, predicted = (
            entities(without_spaces(row, tags)) for tags in (row["tags"], line["prediction"])
        )
        return gold == predicted


SCORER = NerScorer
