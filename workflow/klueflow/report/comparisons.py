"""results/comparisons.tsv: every pair of models, with Holm's correction across the whole table."""

from pathlib import Path

from klueflow.files import Record, read_document
from klueflow.generated import MAIN_METRICS, Generated
from klueflow.report.summary import decimal
from klueflow.verdicts import judged

NUMBERS = ("mean_a", "mean_b", "difference", "ci_low", "ci_high", "p_value", "p_holm")
COLUMNS = ("task", "eval_set", "metric", "a", "b", *NUMBERS, "verdict", "n", "rows")


def comparison_rows(plan: Record, metrics: Path) -> list[Record]:
    """Main metrics only: each further test would weaken all the others."""
    sources = {(r["task"], r["main_metric"], r["task"]): 0 for r in plan["runs"]}
    for entry in Generated.all_in(plan):
        sources[entry.task, MAIN_METRICS[entry.task], entry.group] = 0
    tests = [
        {"task": task} | test
        for task, metric, name in sources
        for test in read_document(metrics / f"statistics/{name}.json")["comparisons"]
        if test["metric"] == metric
    ]
    return [
        {key: _written(key, row[key]) if key in NUMBERS else row[key] for key in COLUMNS}
        for row in judged(tests)
    ]


def _written(key: str, value: float | None) -> str:
    """With four decimals, a small p-value would read as 0, or as less than its floor."""
    return f"{value:.6f}" if key in ("p_value", "p_holm") and value is not None else decimal(value)
