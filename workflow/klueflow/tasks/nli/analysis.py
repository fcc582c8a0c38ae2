from klueflow.files import Record
from klueflow.statistics.analysis import Analysis
from klueflow.statistics.tally import Tally, means


class NliAnalysis(Analysis):
    text_columns = ("premise", "hypothesis")

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        return means(accuracy=(100 * right for right in map(self.credit, rows, lines)))


ANALYSIS = NliAnalysis
