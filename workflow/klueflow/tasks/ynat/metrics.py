from klueflow.base.shapes import LabelledRow, Line
from klueflow.scoring.scorer import Score, Scorer, label_fault
from klueflow.scoring.tally import Tally, f1_of_classes, mean_of_defined, sparse_class_counts


def tally(rows: list[LabelledRow], lines: list[Line]) -> Tally:
    pairs = ([(row["label"], line["prediction"])] for row, line in zip(rows, lines, strict=True))
    counts = {"labels": sparse_class_counts(pairs)}
    return Tally(counts, lambda t: {"macro_f1": mean_of_defined(f1_of_classes(t["labels"]))})


class YnatScorer(Scorer[LabelledRow]):
    unanswered_means = "Each lowers the recall of its gold label, and is no class of its own."

    def fault(self, row: LabelledRow, line: Line) -> str | None:
        return label_fault(line["prediction"], self.labels)

    def score(self, rows: list[LabelledRow], lines: list[Line]) -> Score:
        return Score(tally(rows, lines).values(), len(rows))


SCORER = YnatScorer
