from collections.abc import Iterable

from klueflow.files import Record
from klueflow.statistics.analysis import Analysis, Facet
from klueflow.statistics.tally import (
    Arrays,
    Tally,
    class_counts,
    columns,
    f1_of_classes,
    mean_of_defined,
)
from klueflow.tasks.dp.metrics import WRONG_HEAD_CLASS, arcs, merged_classes


def arc_pairs(row: Record, line: Record) -> list[tuple[tuple[int, str], tuple[int, str]]]:
    return list(zip(arcs([row]), arcs([line["prediction"]]), strict=True))


def finish(totals: Arrays) -> Arrays:
    found = {}
    for name in ("uas", "las"):
        found[f"{name}_macro_f1"] = mean_of_defined(f1_of_classes(totals[name]))
        found[f"{name}_micro_f1"] = 100 * totals[name][:, ::2].sum(1) / totals["words"]
    return found | {"las": 100 * totals["right_arcs"] / totals["words"]}


class DpAnalysis(Analysis):
    drawing = "arcs"

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        class_of, sentences = merged_classes(self.scorer.labels), list(map(arc_pairs, rows, lines))
        counts = columns(
            words=map(len, sentences), right_arcs=(sum(a == b for a, b in s) for s in sentences)
        )
        counts["uas"] = class_counts([(a[0], b[0]) for a, b in pairs] for pairs in sentences)
        counts["las"] = class_counts(
            [
                (class_of[a[1]], class_of[b[1]] if a[0] == b[0] else WRONG_HEAD_CLASS)
                for a, b in pairs
            ]
            for pairs in sentences
        )
        return Tally(counts, finish)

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
