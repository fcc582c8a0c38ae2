"""results/comparisons.tsv: every pair of models, with Holm's correction across the whole table."""

from collections.abc import Iterable

from klueflow.base.files import Record
from klueflow.record.evaluation import Evaluation, decimal
from klueflow.statistics.verdicts import judged

NUMBERS = ("mean_a", "mean_b", "difference", "ci_low", "ci_high", "p_value", "p_holm")
COLUMNS = ("task", "eval_set", "metric", "a", "b", *NUMBERS, "verdict", "n", "rows")


def comparison_rows(groups: Iterable[Evaluation]) -> list[Record]:
    """From one evaluation of each group. Main metrics only: more tests would weaken them all."""
    tests = [
        {"task": own.pair.task} | test
        for own in groups
        for test in own.statistics["comparisons"]
        if test["metric"] == own.main_metric
    ]
    return [
        {key: _written(key, row[key]) if key in NUMBERS else row[key] for key in COLUMNS}
        for row in judged(tests)
    ]


def _written(key: str, value: float | None) -> str:
    """With four decimals, a small p-value would read as 0, or as less than its floor."""
    return f"{value:.6f}" if key in ("p_value", "p_holm") and value is not None else decimal(value)
