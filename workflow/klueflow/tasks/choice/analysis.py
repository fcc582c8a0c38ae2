from collections.abc import Iterator
from typing import Any, cast

from klueflow.base.shapes import Line
from klueflow.scoring.tally import Tally
from klueflow.statistics.analysis import Analysis, Facet
from klueflow.tasks.choice.metrics import ChoiceScorer, Row, gold_of

NOT_TEXT = ("id", "label", "fold")


class ChoiceAnalysis(Analysis[Row, Line]):
    def tally(self, rows: list[Any], lines: list[Line]) -> Tally:
        return cast(ChoiceScorer, self.scorer).tally(rows, lines)

    def texts(self, row: Row) -> list[str]:
        if "choices" not in row:
            return [text for name, text in row.items() if name not in NOT_TEXT]
        options = zip(self.scorer.labels, row["choices"], strict=False)
        listed = "  ".join(f"{letter}. {text}" for letter, text in options)
        return [*filter(None, [row["paragraph"]]), row["question"], listed]

    def facets(self, row: Row) -> Iterator[Facet]:
        yield "label", gold_of(row)
        yield from ((name, row[name]) for name in ("subject", "category") if row.get(name))

    def confusions(self, row: Row, line: Line) -> list[tuple[str, str]]:
        return [(gold_of(row), line["prediction"])]

    def drawn_gold(self, row: Row) -> str:
        return gold_of(row)


ANALYSIS = ChoiceAnalysis
