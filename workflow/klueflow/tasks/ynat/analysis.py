from klueflow.base.files import Record
from klueflow.scoring.tally import Tally
from klueflow.statistics.analysis import Analysis
from klueflow.tasks.ynat.metrics import tally


class YnatAnalysis(Analysis):
    text_columns = ("title",)

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        return tally(rows, lines)


ANALYSIS = YnatAnalysis
