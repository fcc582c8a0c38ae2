import math
import reprlib
from collections.abc import Sequence
from statistics import correlation

from klueflow.errors import name_some
from klueflow.files import Record
from klueflow.scoring.measures import f1_by_class
from klueflow.scoring.scorer import Score, Scorer, is_number

PARAPHRASE_FROM = 3
# Beside a larger prediction, a float cannot hold the squares of the ordinary ones.
LARGEST = 1e100
# A regression head overshoots 0 to 5 a little, and not by the length of the scale.
PLAUSIBLE = (-5, 10)
# Values that differ by less than this share of their size differ by rounding alone.
ROUNDING = 1e-12


def rescaled(values: Sequence[float]) -> list[float]:
    """Between -1 and 1, so that squares neither overflow nor vanish. All 0 if they do not vary.

    The factor is a power of two, which changes no digit of a correlation.
    """
    largest = max(map(abs, values))
    if max(values) - min(values) <= ROUNDING * largest:
        return [0.0] * len(values)
    _, exponent = math.frexp(largest)
    return [math.ldexp(value, -exponent) for value in values]


class StsScorer(Scorer):
    def fault(self, row: Record, line: Record) -> str | None:
        if not is_number(value := line["prediction"]):
            return f"{reprlib.repr(value)} is not a number"
        return (
            f"{value:g} is too large for a similarity of 0 to 5" if abs(value) > LARGEST else None
        )

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        gold, predicted = [row["label"] for row in rows], [line["prediction"] for line in lines]
        paraphrases = [[value >= PARAPHRASE_FROM for value in side] for side in (gold, predicted)]
        x, y = rescaled(gold), rescaled(predicted)
        varies = any(x) and any(y)
        metrics = {
            "pearsonr": 100 * correlation(x, y) if varies else None,
            "f1": f1_by_class(*paraphrases).get(True, 0.0),
        }
        notes = (
            [] if varies else ["pearsonr is undefined: the gold or predicted values are all equal"]
        )
        low, high = PLAUSIBLE
        if far := [r["id"] for r, v in zip(rows, predicted, strict=True) if not low <= v <= high]:
            notes.append(f"predictions lie far outside 0 to 5: {name_some(far, 5)}")
        return Score(metrics, len(rows), notes)

    def is_right(self, row: Record, line: Record) -> bool:
        return bool((row["label"] >= PARAPHRASE_FROM) == (line["prediction"] >= PARAPHRASE_FROM))


SCORER = StsScorer
