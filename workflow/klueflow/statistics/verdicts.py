"""From p-values to words."""

from collections.abc import Sequence

from klueflow.base.files import Record
from klueflow.statistics.directions import direction

ALPHA = 0.05
INDISTINGUISHABLE = "indistinguishable"


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    known = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p_value, place) in enumerate(known):
        adjusted[place] = highest = max(highest, min(round((len(known) - rank) * p_value, 6), 1.0))
    return adjusted


def verdict(
    metric: str, difference: float | None, p_value: float | None, task: str | None = None
) -> str:
    """Of the second system against the first."""
    if difference is None or p_value is None:
        return "undefined"
    if p_value >= ALPHA:
        return INDISTINGUISHABLE
    if not direction(metric, task):
        return "higher" if difference > 0 else "lower"
    return "better" if difference * direction(metric, task) > 0 else "worse"


def judged(tests: Sequence[Record]) -> list[Record]:
    """A table of tests, each with its `metric`, after Holm's correction across all of them."""
    corrected = holm([test["p_value"] for test in tests])
    return [
        test
        | {"p_holm": p, "verdict": verdict(test["metric"], test["difference"], p, test.get("task"))}
        for test, p in zip(tests, corrected, strict=True)
    ]
