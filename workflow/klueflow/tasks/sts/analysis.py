import numpy as np

from klueflow.files import Record
from klueflow.statistics.analysis import Analysis, Facet
from klueflow.statistics.tally import Arrays, Tally, class_counts, f1_of_classes
from klueflow.tasks.sts.metrics import PARAPHRASE_FROM, rescaled


def band(similarity: float) -> str:
    low = min(max(int(similarity), 0), 4)
    return f"{low} to {low + 1}"


def finish(totals: Arrays) -> Arrays:
    n, x, y, xx, yy, xy = totals["moments"].T
    spreads = np.array([n * xx - x * x, n * yy - y * y])
    # Equal values leave a spread of rounding errors.
    spreads[spreads < 1e-12 * n * np.array([xx, yy])] = np.nan
    return {
        "pearsonr": 100 * (n * xy - x * y) / np.sqrt(spreads.prod(0)),
        "f1": np.nan_to_num(f1_of_classes(totals["paraphrases"])[:, 0]),
    }


def standardised(lines: list[Record]) -> list[Record]:
    values = np.array(rescaled([line["prediction"] for line in lines]))
    return [{"prediction": value} for value in (values - values.mean()) / values.std()]


class StsAnalysis(Analysis):
    text_columns = ("sentence1", "sentence2")

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        sides = np.array(
            [[r["label"] for r in rows], [line["prediction"] for line in lines]], float
        )
        # One huge value would pull a mean so far off that resamples without it lose their digits.
        x, y = (side - np.median(side) for side in np.array([*map(rescaled, sides.tolist())]))
        pairs = ([tuple(pair)] for pair in (sides.T >= PARAPHRASE_FROM).tolist())
        moments = np.array([np.ones_like(x), x, y, x * x, y * y, x * y]).T
        counts = {"moments": moments, "paraphrases": class_counts(pairs, [True])}
        return Tally(counts, finish, rescaled={"pearsonr": standardised})

    def facets(self, row: Record) -> list[Facet]:
        return [("label", band(row["label"]))]

    def credit(self, row: Record, line: Record) -> float:
        return max(1 - abs(row["label"] - float(line["prediction"])) / 2, 0.0)

    def confusions(self, row: Record, line: Record) -> list[tuple[str, str]]:
        return [(band(row["label"]), band(line["prediction"]))]

    def drawn_gold(self, row: Record) -> float:
        return round(float(row["label"]), 4)

    def drawn_prediction(self, row: Record, line: Record) -> float:
        return round(float(line["prediction"]), 4)


ANALYSIS = StsAnalysis
