"""What a task supplies for intervals, slices and the report."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from klueflow.base.files import Record
from klueflow.base.plugins import task_part
from klueflow.scoring.scorer import Scorer, load_scorer
from klueflow.scoring.tally import Tally

# A slice's dimension and value, such as ("source", "airbnb").
Facet = tuple[str, str]


class Analysis(ABC):
    # How the report draws an example: label, spans, arcs, passage or dialogue.
    drawing: ClassVar[str] = "label"
    text_columns: ClassVar[tuple[str, ...]]

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    @abstractmethod
    def tally(self, rows: list[Record], lines: list[Record]) -> Tally:
        """The scorer's metrics, in a form that can be resampled."""

    def texts(self, row: Record) -> list[str]:
        return [row[column] for column in self.text_columns]

    def utterance(self, row: Record) -> str:
        """The text whose ending shows polite or plain speech."""
        return self.texts(row)[0]

    def facets(self, row: Record) -> Iterable[Facet]:
        """The slices that are particular to the task."""
        return [("label", row["label"])]

    def is_right(self, row: Record, line: Record) -> bool:
        return self.scorer.is_right(row, line)

    def credit(self, row: Record, line: Record) -> float:
        """From 0 to 1, with a part for a prediction that is partly right."""
        return float(self.is_right(row, line))

    def confusions(self, row: Record, line: Record) -> Iterable[tuple[str, str]]:
        """(gold, predicted) for the confusion matrix."""
        return [(row["label"], line["prediction"])]

    def drawn_gold(self, row: Record) -> Any:
        return row["label"]

    def drawn_prediction(self, row: Record, line: Record) -> Any:
        return line["prediction"]

    def marks(self, row: Record) -> list[list[Any]]:
        """[start, end, name] of what the first text always highlights."""
        return []


def load_analysis(task: str, labels: Sequence[str] = ()) -> Analysis:
    analysis: Analysis = task_part(task, "analysis", "ANALYSIS")(load_scorer(task, labels))
    return analysis
