from collections import Counter
from statistics import fmean

from klueflow.files import Record
from klueflow.scoring.measures import f1, f1_by_class, mean_or_none
from klueflow.scoring.scorer import Score, Scorer, label_fault, sequence_fault
from klueflow.tasks.ner.spec import entities

# The official code scores two positions beyond each sentence as O. We take them as right.
OFFICIAL_PADDING = ["O", "O"]


def without_spaces(row: Record, tags: list[str]) -> list[str]:
    return [tag for character, tag in zip(row["text"], tags, strict=True) if character != " "]


def entity_macro_f1(gold: list[str], predicted: list[str]) -> float | None:
    in_gold, in_predicted = entities(gold), entities(predicted)
    right, wanted, given = (
        Counter(kind for kind, _, _ in group)
        for group in (in_gold & in_predicted, in_gold, in_predicted)
    )
    return mean_or_none(f1(right[kind], wanted[kind], given[kind]) for kind in wanted | given)


class NerScorer(Scorer):
    def fault(self, row: Record, line: Record) -> str | None:
        tags = line["prediction"]
        return sequence_fault(
            tags, len(row["text"]), "tags (one per character, spaces too)"
        ) or next((label_fault(tag, self.labels) for tag in tags if tag not in self.labels), None)

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        gold: list[str] = []
        predicted: list[str] = []
        for row, line in zip(rows, lines, strict=True):
            gold += without_spaces(row, row["tags"]) + OFFICIAL_PADDING
            predicted += without_spaces(row, line["prediction"]) + OFFICIAL_PADDING
        by_tag = f1_by_class(gold, predicted)
        metrics = {
            "entity_macro_f1": entity_macro_f1(gold, predicted),
            "character_macro_f1": fmean(by_tag.get(tag, 100.0) for tag in self.labels),
            "character_macro_f1_without_o": mean_or_none(v for k, v in by_tag.items() if k != "O"),
        }
        notes = [
            f"{name} is undefined: no entity occurs" for name, v in metrics.items() if v is None
        ]
        return Score(metrics, len(rows), notes)

    def is_right(self, row: Record, line: Record) -> bool:
        gold, predicted = (
            entities(without_spaces(row, tags)) for tags in (row["tags"], line["prediction"])
        )
        return gold == predicted


SCORER = NerScorer
