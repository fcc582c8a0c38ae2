from collections.abc import Iterator
from typing import Any

from klueflow.base.shapes import Line
from klueflow.scoring.tally import (
    Tally,
)
from klueflow.statistics.analysis import Analysis, Facet
from klueflow.tasks.ner.metrics import NerRow, entity_pairs, tally, without_spaces
from klueflow.tasks.ner.spec import entities


class NerAnalysis(Analysis[NerRow, Line]):
    drawing = "spans"
    text_columns = ("text",)

    def tally(self, rows: list[NerRow], lines: list[Line]) -> Tally:
        return tally(rows, lines, self.scorer.labels)

    def facets(self, row: NerRow) -> list[Facet]:
        return [("label", kind) for kind, _, _ in entities(row["tags"])]

    def credit(self, row: NerRow, line: Line) -> float:
        pairs = entity_pairs(row, line)
        return sum(a == b for a, b in pairs) / len(pairs) if pairs else 1.0

    def confusions(self, row: NerRow, line: Line) -> Iterator[tuple[str, str]]:
        """Spans with the same edges meet. Any other is missed, or made up."""
        gold, predicted = (
            {(start, end): kind for kind, start, end in entities(without_spaces(row, tags))}
            for tags in (row["tags"], line["prediction"])
        )
        return (
            (gold.get(span, "(none)"), predicted.get(span, "(none)")) for span in gold | predicted
        )

    def drawn_gold(self, row: NerRow) -> list[list[Any]]:
        return self.drawn_prediction(row, {"id": row["id"], "prediction": row["tags"]})

    def drawn_prediction(self, row: NerRow, line: Line) -> list[list[Any]]:
        return sorted([start, end, kind] for kind, start, end in entities(line["prediction"]))


ANALYSIS = NerAnalysis
