from collections.abc import Iterable

from klueflow.base.files import Record
from klueflow.scoring.tally import (
    Tally,
)
from klueflow.statistics.analysis import Analysis, Facet
from klueflow.tasks.dp.metrics import arc_pairs, arcs, tally


class DpAnalysis(Analysis):
    drawing = "arcs"

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        return tally(rows, lines, self.scorer.labels)

    def texts(self, row: Record) -> list[str]:
        return list(row["words"])

    def utterance(self, row: Record) -> str:
        return " ".join(row["words"])

    def facets(self, row: Record) -> list[Facet]:
        return []

    def credit(self, row: Record, line: Record) -> float:
        return sum(a == b for a, b in arc_pairs(row, line)) / len(row["words"])

    def confusions(self, row: Record, line: Record) -> Iterable[tuple[str, str]]:
        return zip(row["labels"], line["prediction"]["labels"], strict=True)

    def drawn_gold(self, row: Record) -> list[tuple[int, str]]:
        return arcs([row])

    def drawn_prediction(self, row: Record, line: Record) -> list[tuple[int, str]]:
        return arcs([line["prediction"]])


ANALYSIS = DpAnalysis
