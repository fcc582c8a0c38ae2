from statistics import correlation

from klueflow.files import Record
from klueflow.scoring.measures import f1_by_class
from klueflow.scoring.scorer import Score, Scorer, is_number

PARAPHRASE_FROM = 3


class StsScorer(Scorer):
    def fault(self, row: Record, line: Record) -> str | None:
        return None if is_number(line["prediction"]) else f"{line['prediction']!r} is not a number"

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        gold, predicted = [row["label"] for row in rows], [line["prediction"] for line in lines]
        paraphrases = [[value >= PARAPHRASE_FROM for value in side] for side in (gold, predicted)]
        varies = len(set(gold)) > 1 and len(set(predicted)) > 1
        metrics = {
            "pearsonr": 100 * correlation(gold, predicted) if varies else None,
            "f1": f1_by_class(*paraphrases).get(True, 0.0),
        }
        notes = (
            [] if varies else ["pearsonr is undefined: the gold or predicted values are all equal"]
        )
        return Score(metrics, len(rows), notes)

    def is_right(self, row: Record, line: Record) -> bool:
        return bool((row["label"] >= PARAPHRASE_FROM) == (line["prediction"] >= PARAPHRASE_FROM))


SCORER = StsScorer
