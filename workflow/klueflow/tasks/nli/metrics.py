from klueflow.files import Record
from klueflow.scoring.measures import accuracy
from klueflow.scoring.scorer import Score, Scorer, label_fault
from klueflow.tasks.nli.spec import LABELS


def fault(row: Record, line: Record) -> str | None:
    return label_fault(line["prediction"], LABELS)


def score(rows: list[Record], lines: list[Record]) -> Score:
    gold, predicted = [row["label"] for row in rows], [line["prediction"] for line in lines]
    return Score({"accuracy": accuracy(gold, predicted)}, len(rows))


SCORER = Scorer(fault, score)
