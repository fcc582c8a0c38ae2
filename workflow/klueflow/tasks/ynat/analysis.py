from klueflow.files import Record
from klueflow.statistics.analysis import Analysis
from klueflow.statistics.tally import Tally, f1_of_classes, mean_of_defined, sparse_class_counts


class YnatAnalysis(Analysis):
    text_columns = ("title",)

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        counts = {"labels": sparse_class_counts(map(self.confusions, rows, lines))}
        return Tally(counts, lambda t: {"macro_f1": mean_of_defined(f1_of_classes(t["labels"]))})


ANALYSIS = YnatAnalysis
