from klueflow.files import Record
from klueflow.scoring.measures import macro_f1
from klueflow.scoring.scorer import Score, Scorer, label_fault


class YnatScorer(Scorer):
    def fault(self, row: Record, line: Record) -> str | None:
        return label_fault(line["prediction"], self.labels)

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        gold, predicted = [row["label"] for row in rows], [line["prediction"] for line in lines]
        return Score({"macro_f1": macro_f1(gold, predicted)}, len(rows))


SCORER = YnatScorer
