from itertools import chain

import numpy as np

from klueflow.base.shapes import Line, Row
from klueflow.scoring.scorer import Score, Scorer, labels_fault, sequence_fault
from klueflow.scoring.tally import (
    NOTHING,
    Arrays,
    Tally,
    columns,
    f1_of_classes,
    mean_of_defined,
    numbered_class_counts,
)
from klueflow.tasks.dp.spec import LABELS

UNMERGED_LABELS = 15
# Users' tasks of release 0.1.0 import it.
WRONG_HEAD_CLASS = -1


class DpRow(Row):
    words: list[str]
    heads: list[int]
    labels: list[str]


def arcs(parses: list[DpRow]) -> list[tuple[int, str]]:
    return [arc for parse in parses for arc in zip(parse["heads"], parse["labels"], strict=True)]


def merged_classes(labels: tuple[str, ...]) -> dict[str, int]:
    """Only KLUE's own label set has an order that says which labels are rare."""
    last = UNMERGED_LABELS if labels == LABELS else len(labels)
    return {label: min(index, last) for index, label in enumerate(labels)}


def arc_pairs(row: DpRow, line: Line) -> list[tuple[tuple[int, str], tuple[int, str]]]:
    return list(zip(arcs([row]), arcs([line["prediction"]]), strict=True))


def finish(totals: Arrays) -> Arrays:
    found = {}
    for name in ("uas", "las"):
        found[f"{name}_macro_f1"] = mean_of_defined(f1_of_classes(totals[name]))
        found[f"{name}_micro_f1"] = 100 * totals[name][:, ::2].sum(1) / totals["words"]
    return found | {"las": 100 * totals["right_arcs"] / totals["words"]}


def tally(rows: list[DpRow], lines: list[Line], labels: tuple[str, ...]) -> Tally:
    """All sentences are counted at once, end to end."""
    class_of, sizes = merged_classes(labels), [len(row["heads"]) for row in rows]
    number_of = {None: NOTHING} | {label: number for number, label in enumerate(labels)}
    parses = [
        line["prediction"] or {"heads": [NOTHING] * size, "labels": [None] * size}
        for line, size in zip(lines, sizes, strict=True)
    ]
    (gold_heads, gold), (heads, predicted) = (
        (
            np.fromiter(chain.from_iterable(own["heads"] for own in side), int),
            np.array([number_of[label] for own in side for label in own["labels"]], int),
        )
        for side in (rows, parses)
    )
    row_of, same_head = np.repeat(np.arange(len(rows)), sizes), gold_heads == heads
    right = np.bincount(row_of, same_head & (gold == predicted), len(rows))
    counts = columns(words=sizes, right_arcs=right)
    places = int(max(gold_heads.max(), heads.max())) + 1
    counts["uas"] = numbered_class_counts(row_of, gold_heads, heads, (len(rows), places)).toarray()
    merged = np.array([class_of[label] for label in labels])
    wrong_head = merged.max() + 1
    classes = np.where(same_head, merged[predicted], np.where(heads < 0, NOTHING, wrong_head))
    shape = (len(rows), wrong_head + 1)
    counts["las"] = numbered_class_counts(row_of, merged[gold], classes, shape).toarray()
    return Tally(counts, finish)


class DpScorer(Scorer[DpRow]):
    unanswered_means = "Each of its words has a wrong head and a wrong label, of no class."

    def respelled(self, line: Line) -> Line:
        if not isinstance(parse := line["prediction"], dict):
            return line
        return line | {"prediction": parse | {"labels": self.spell(parse.get("labels"))}}

    def fault(self, row: DpRow, line: Line) -> str | None:
        parse, words = line["prediction"], len(row["words"])
        if not isinstance(parse, dict):
            return 'expected {"heads": [...], "labels": [...]}'
        for key in ("heads", "labels"):
            if problem := sequence_fault(parse.get(key), words, key):
                return problem
        for head in parse["heads"]:
            if type(head) is not int or not 0 <= head <= words:
                return f"head {head!r} is not a whole number from 0 to {words}"
        return labels_fault(parse["labels"], self.labels)

    def score(self, rows: list[DpRow], lines: list[Line]) -> Score:
        return Score(tally(rows, lines, self.labels).values(), len(rows))

    def is_right(self, row: DpRow, line: Line) -> bool:
        return line["prediction"] is not None and arcs([row]) == arcs([line["prediction"]])


SCORER = DpScorer
