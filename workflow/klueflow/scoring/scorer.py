"""What a task supplies to be scored."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from klueflow.files import Record
from klueflow.tasks import task_part


@dataclass(frozen=True)
class Score:
    # None stands for a metric that the data leaves undefined; a note then says why.
    metrics: dict[str, float | None]
    n: int
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scorer:
    # Why a line of the predictions file cannot be scored against its gold row, if it cannot.
    fault: Callable[[Record, Record], str | None]
    # Takes gold rows and their prediction lines, in one order.
    score: Callable[[list[Record], list[Record]], Score]


def load_scorer(task: str) -> Scorer:
    scorer: Scorer = task_part(task, "metrics", "SCORER")
    return scorer


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def label_fault(value: object, labels: Collection[str]) -> str | None:
    if isinstance(value, str) and value in labels:
        return None
    return f"{value!r} is not one of the task's labels ({', '.join(labels)})"


def sequence_fault(value: object, length: int, what: str) -> str | None:
    if not isinstance(value, list):
        return f"expected a list of {what}, found {value!r}"
    return None if len(value) == length else f"expected {length} {what}, found {len(value)}"
