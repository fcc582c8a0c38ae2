from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from klueflow.files import Record
from klueflow.statistics.analysis import Analysis, Facet
from klueflow.statistics.tally import (
    Arrays,
    Tally,
    f1_of_classes,
    mean_of_defined,
    sparse_class_counts,
)
from klueflow.tasks.ner.metrics import OFFICIAL_PADDING, without_spaces
from klueflow.tasks.ner.spec import entities


def entity_pairs(row: Record, line: Record) -> list[tuple[str | None, str | None]]:
    gold, predicted = (
        entities(without_spaces(row, tags)) for tags in (row["tags"], line["prediction"])
    )
    return [
        (e[0] if e in gold else None, e[0] if e in predicted else None)
        for e in sorted(gold | predicted)
    ]


def finish(totals: Arrays) -> Arrays:
    by_tag = f1_of_classes(totals["tags"])
    return {
        "entity_macro_f1": mean_of_defined(f1_of_classes(totals["entities"])),
        "character_macro_f1": np.nan_to_num(by_tag, nan=100).mean(1),
        "character_macro_f1_without_o": mean_of_defined(by_tag[:, 1:]),
    }


class NerAnalysis(Analysis):
    drawing = "spans"
    text_columns = ("text",)

    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        def tag_pairs(row: Record, line: Record) -> Iterable[tuple[str, str]]:
            sides = (
                without_spaces(row, t) + OFFICIAL_PADDING for t in (row["tags"], line["prediction"])
            )
            return zip(next(sides), next(sides), strict=True)

        counts = {
            "entities": sparse_class_counts(map(entity_pairs, rows, lines)),
            "tags": sparse_class_counts(map(tag_pairs, rows, lines), self.scorer.labels),
        }
        return Tally(counts, finish)

    def facets(self, row: Record) -> list[Facet]:
        return [("label", kind) for kind, _, _ in entities(row["tags"])]

    def credit(self, row: Record, line: Record) -> float:
        pairs = entity_pairs(row, line)
        return sum(a == b for a, b in pairs) / len(pairs) if pairs else 1.0

    def confusions(self, row: Record, line: Record) -> Iterator[tuple[str, str]]:
        """Spans with the same edges meet. Any other is missed, or made up."""
        gold, predicted = (
            {(start, end): kind for kind, start, end in entities(without_spaces(row, tags))}
            for tags in (row["tags"], line["prediction"])
        )
        return (
            (gold.get(span, "(none)"), predicted.get(span, "(none)")) for span in gold | predicted
        )

    def drawn_gold(self, row: Record) -> list[list[Any]]:
        return self.drawn_prediction(row, {"prediction": row["tags"]})

    def drawn_prediction(self, row: Record, line: Record) -> list[list[Any]]:
        return sorted([start, end, kind] for kind, start, end in entities(line["prediction"]))


ANALYSIS = NerAnalysis
