"""One number for each model, from the main metrics of the KLUE tasks on dev."""

from collections.abc import Iterator
from statistics import fmean

from klueflow.base.files import Record
from klueflow.record.evaluation import decimal

COLUMNS = ("model", "name", "score", "tasks", "normalisation", "weights")
KLUE_TASKS = 8


def composite_rows(plan: Record, summary: list[dict[str, str]]) -> Iterator[Record]:
    if not (options := plan["composite"]):
        return
    main = {(run["task"], run["main_metric"]) for run in plan["runs"] if run["in_klue"]}
    for model in dict.fromkeys(run["model"] for run in plan["runs"]):
        rows = {
            row["task"]: row
            for row in summary
            if (row["model"], row["eval_set"]) == (model, "dev")
            and (row["task"], row["metric"]) in main
        }
        weights = {task: weight for task in rows if (weight := options["weights"].get(task, 1))}
        if not weights:
            continue
        ranges = {task: options["ranges"].get(task, (0, 100)) for task in weights}
        score = None
        # Leaving out an undefined score would reward a collapsed run.
        if all(rows[task]["mean"] for task in weights):
            scaled = [
                100 * (float(rows[t]["mean"]) - low) / (high - low)
                for t, (low, high) in ranges.items()
            ]
            score = fmean(scaled, list(weights.values()))
        is_klue = len(weights) == KLUE_TASKS and all(
            rows[t]["dataset"] == "klue-v1.1" for t in weights
        )
        counted = f"{len(weights)} tasks" if len(weights) > 1 else "1 task"
        scales = ", ".join(f"{t} {low:g} to {high:g}" for t, (low, high) in ranges.items())
        yield {
            "model": model,
            "name": "KLUE average" if is_klue else f"mean of {counted}, not a KLUE average",
            "score": decimal(score),
            "tasks": len(weights),
            "normalisation": f"range: {scales}" if options["normalisation"] == "range" else "none",
            "weights": ", ".join(f"{t} {rows[t]['metric']} × {w:g}" for t, w in weights.items()),
        }


def composite_lines(rows: list[dict[str, str]]) -> list[str]:
    lines = [
        f"{row['model']}: {float(row['score']):.2f} ({row['name']})"
        if row["score"]
        else f"{row['model']}: undefined ({row['name']})"
        for row in rows
    ]
    method = [f"Normalisation: {row['normalisation']}. Weights: {row['weights']}." for row in rows]
    return [f"Composite of {line}" for line in lines] + list(dict.fromkeys(method))
