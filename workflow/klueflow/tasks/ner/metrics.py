from collections.abc import Iterable, Sequence

import numpy as np

from klueflow.base.shapes import Line, Row
from klueflow.scoring.scorer import Score, Scorer, label_fault, sequence_fault
from klueflow.scoring.tally import (
    Arrays,
    Tally,
    f1_of_classes,
    mean_of_defined,
    sparse_class_counts,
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
    def tag_pairs(row: NerRow, line: Line) -> Iterable[tuple[str, str]]:
        sides = (
            without_spaces(row, t) + OFFICIAL_PADDING for t in (row["tags"], line["prediction"])
        )
        return zip(next(sides), next(sides), strict=True)

    counts = {
        "entities": sparse_class_counts(map(entity_pairs, rows, lines)),
        "tags": sparse_class_counts(map(tag_pairs, rows, lines), labels),
    }
    return Tally(counts, finish)


def entity_macro_f1(gold: list[str], predicted: list[str]) -> float | None:
    """Of one sequence of tags, with no spaces among its characters."""
    row = NerRow(id="", text="_" * len(gold), tags=gold)
    return tally([row], [Line(id="", prediction=predicted)], ["O"]).values()["entity_macro_f1"]


class NerScorer(Scorer[NerRow]):
    def fault(self, row: NerRow, line: Line) -> str | None:
        tags = line["prediction"]
        return sequence_fault(
            tags, len(row["text"]), "tags (one per character, spaces too)"
        ) or next((label_fault(tag, self.labels) for tag in tags if tag not in self.labels), None)

    def score(self, rows: list[NerRow], lines: list[Line]) -> Score:
        metrics = tally(rows, lines, self.labels).values()
        undefined = (name for name, value in metrics.items() if value is None)
        return Score(
            metrics, len(rows), [f"{name} is undefined: no entity occurs" for name in undefined]
        )

    def is_right(self, row: NerRow, line: Line) -> bool:
        gold, predicted = (
            entities(without_spaces(row, tags)) for tags in (row["tags"], line["prediction"])
        )
        return gold == predicted


SCORER = NerScorer
