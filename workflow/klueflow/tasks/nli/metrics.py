from klueflow.base.files import Record
from klueflow.scoring.scorer import Score, Scorer, label_fault
from klueflow.scoring.tally import Tally, means


def tally(rows: list[Record], lines: list[Record]) -> Tally:
    pairs = zip(rows, lines, strict=True)
    return means(accuracy=(100 * (row["label"] == line["prediction"]) for row, line in pairs))


class NliScorer(Scorer):
    def fault(self, row: Record, line: Record) -> str | None:
        return label_fault(line["prediction"], self.labels)

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        return Score(tally(rows, lines).values(), len(rows))


SCORER = NliScorer
