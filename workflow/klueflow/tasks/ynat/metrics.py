from klueflow.base.files import Record
from klueflow.scoring.scorer import Score, Scorer, label_fault
from klueflow.scoring.tally import Tally, f1_of_classes, mean_of_defined, sparse_class_counts


def tally(rows: list[Record], lines: list[Record]) -> Tally:
    pairs = ([(row["label"], line["prediction"])] for row, line in zip(rows, lines, strict=True))
    counts = {"labels": sparse_class_counts(pairs)}
    return Tally(counts, lambda t: {"macro_f1": mean_of_defined(f1_of_classes(t["labels"]))})


class YnatScorer(Scorer):
    def fault(self, row: Record, line: Record) -> str | None:
        return label_fault(line["prediction"], self.labels)

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        return Score(tally(rows, lines).values(), len(rows))


SCORER = YnatScorer
