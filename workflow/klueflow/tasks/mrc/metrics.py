import string
from statistics import fmean

from klueflow.base.hangul import compose_hangul
from klueflow.base.shapes import Line, Row
from klueflow.scoring.measures import f1, silence
from klueflow.scoring.scorer import Score, Scorer

WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


class MrcRow(Row):
    answers: list[str]
    answer_starts: list[int]
    question_type: int | None


def normalized(text: str) -> str:
    return " ".join(compose_hangul(text).lower().translate(WITHOUT_PUNCTUATION).split())


def rouge_w(gold: str, predicted: str) -> float:
    """The F1 of the longest common run of characters."""
    if gold == predicted:
        return 100.0
    run = 0
    for start in range(len(gold)):
        while start + run < len(gold) and gold[start : start + run + 1] in predicted:
            run += 1
    return f1(run, len(gold), len(predicted))


class MrcScorer(Scorer[MrcRow]):
    unanswered_means = (
        "Each scores 0, also where the question has no answer. It is neither an abstention nor an "
        "invented answer."
    )

    def fault(self, row: MrcRow, line: Line) -> str | None:
        if isinstance(line["prediction"], str):
            return None
        return f'expected text, or "" for no answer, found {line["prediction"]!r}'

    def score(self, rows: list[MrcRow], lines: list[Line]) -> Score:
        exact, rouge = [], []
        for row, line in zip(rows, lines, strict=True):
            answers = [normalized(answer) for answer in row["answers"]] or [""]
            if line["prediction"] is None:
                exact.append(0.0)
                rouge.append(0.0)
                continue
            predicted = normalized(line["prediction"])
            exact.append(100.0 * (predicted in answers))
            rouge.append(max(rouge_w(answer, predicted) for answer in answers))
        notes = []
        if answerable := [i for i, row in enumerate(rows) if row["answers"]]:
            notes.append(
                f"on the {len(answerable)} answerable questions, "
                f"exact_match is {fmean(exact[i] for i in answerable):.2f} "
                f"and rouge_w is {fmean(rouge[i] for i in answerable):.2f}"
            )
        given = [line["prediction"] for line in lines]
        abstained = [text is not None and not normalized(text) for text in given]
        pairs = zip(rows, given, strict=True)
        silent = silence(
            abstained, [text is not None and not row["answers"] for row, text in pairs]
        )
        return Score(
            {"exact_match": fmean(exact), "rouge_w": fmean(rouge), **silent}, len(rows), notes
        )

    def is_right(self, row: MrcRow, line: Line) -> bool:
        return self.score([row], [line]).metrics["exact_match"] == 100


SCORER = MrcScorer
