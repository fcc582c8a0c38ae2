from klueflow.files import Record
from klueflow.scoring.measures import accuracy, macro_f1
from klueflow.scoring.scorer import Score, Scorer, label_fault, sequence_fault
from klueflow.tasks.dp.spec import LABELS

UNMERGED_LABELS = 15
WRONG_HEAD_CLASS = -1


def arcs(parses: list[Record]) -> list[tuple[int, str]]:
    return [arc for parse in parses for arc in zip(parse["heads"], parse["labels"], strict=True)]


def merged_classes(labels: tuple[str, ...]) -> dict[str, int]:
    """Only KLUE's own label set has an order that says which labels are rare."""
    last = UNMERGED_LABELS if labels == LABELS else len(labels)
    return {label: min(index, last) for index, label in enumerate(labels)}


class DpScorer(Scorer):
    def respelled(self, line: Record) -> Record:
        if not isinstance(parse := line["prediction"], dict):
            return line
        return line | {"prediction": parse | {"labels": self.spell(parse.get("labels"))}}

    def fault(self, row: Record, line: Record) -> str | None:
        parse, words = line["prediction"], len(row["words"])
        if not isinstance(parse, dict):
            return 'expected {"heads": [...], "labels": [...]}'
        for key in ("heads", "labels"):
            if problem := sequence_fault(parse.get(key), words, key):
                return problem
        for head in parse["heads"]:
            if type(head) is not int or not 0 <= head <= words:
                return f"head {head!r} is not a whole number from 0 to {words}"
        return next(
            filter(None, (label_fault(label, self.labels) for label in parse["labels"])), None
        )

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        gold, predicted = arcs(rows), arcs([line["prediction"] for line in lines])
        gold_heads, predicted_heads = ([head for head, _ in side] for side in (gold, predicted))
        class_of = merged_classes(self.labels)
        gold_classes = [class_of[label] for _, label in gold]
        predicted_classes = [
            class_of[label] if head == gold_head else WRONG_HEAD_CLASS
            for gold_head, (head, label) in zip(gold_heads, predicted, strict=True)
        ]
        metrics: dict[str, float | None] = {
            "uas_macro_f1": macro_f1(gold_heads, predicted_heads),
            "uas_micro_f1": accuracy(gold_heads, predicted_heads),
            "las_macro_f1": macro_f1(gold_classes, predicted_classes),
            "las_micro_f1": accuracy(gold_classes, predicted_classes),
            "las": accuracy(gold, predicted),
        }
        return Score(metrics, len(rows))

    def is_right(self, row: Record, line: Record) -> bool:
        return arcs([row]) == arcs([line["prediction"]])


SCORER = DpScorer
