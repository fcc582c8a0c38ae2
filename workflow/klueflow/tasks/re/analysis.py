from typing import Any

from klueflow.base.files import Record
from klueflow.scoring.tally import Tally
from klueflow.statistics.analysis import Analysis
from klueflow.tasks.re.metrics import tally


class ReAnalysis(Analysis):
    text_columns = ("sentence",)

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        return tally(rows, lines, self.scorer.labels)

    def marks(self, row: Record) -> list[list[Any]]:
        entities = {role: row[f"{role}_entity"] for role in ("subject", "object")}
        return [
            [e["start_idx"], e["end_idx"] + 1, f"{role} {e['type']}"]
            for role, e in entities.items()
        ]


ANALYSIS = ReAnalysis
