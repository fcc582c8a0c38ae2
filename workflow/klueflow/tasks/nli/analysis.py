from klueflow.base.files import Record
from klueflow.scoring.tally import Tally
from klueflow.statistics.analysis import Analysis
from klueflow.tasks.nli.metrics import tally


class NliAnalysis(Analysis):
    text_columns = ("premise", "hypothesis")

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        return tally(rows, lines)


ANALYSIS = NliAnalysis
