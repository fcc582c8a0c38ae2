from collections import Counter
from statistics import fmean

from klueflow.base.shapes import Line
from klueflow.scoring.measures import f1
from klueflow.scoring.scorer import Score
from klueflow.tasks.mrc.metrics import MrcRow, MrcScorer, normalized

BRACKETS_TO_SPACES = str.maketrans(dict.fromkeys("'\"《》<>〈〉()‘’", " "))


def character_f1(gold: str, predicted: str) -> float:
    wanted, given = (Counter(text.replace(" ", "")) for text in (gold, predicted))
    return f1((wanted & given).total(), wanted.total(), given.total())


class KorquadScorer(MrcScorer):
    unanswered_means = "Each scores 0 on both metrics."

    def score(self, rows: list[MrcRow], lines: list[Line]) -> Score:
        exact, overlap = [], []
        for row, line in zip(rows, lines, strict=True):
            if line["prediction"] is None:
                exact.append(0.0)
                overlap.append(0.0)
                continue
            texts = (line["prediction"], *row["answers"])
            predicted, *answers = (normalized(text.translate(BRACKETS_TO_SPACES)) for text in texts)
            exact.append(100.0 * (predicted in answers))
            overlap.append(max(character_f1(answer, predicted) for answer in answers))
        return Score({"exact_match": fmean(exact), "f1": fmean(overlap)}, len(rows))


SCORER = KorquadScorer
