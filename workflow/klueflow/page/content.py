"""Gathers what the page shows from the results folder."""

import base64
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from klueflow.files import Record, read_document, read_manifest
from klueflow.page.published import published
from klueflow.report.composite import composite_lines
from klueflow.report.display import caveats
from klueflow.report.summary import read_summary

CURVE_POINTS = 150


def gather(results: Path) -> Record:
    plan, rows = (
        read_document(results / "settings/summary.json"),
        read_summary(results / "summary.tsv"),
    )
    main = {run["task"]: run["main_metric"] for run in plan["runs"]}
    return {
        "rows": [
            r | {"main": r["metric"] == main[r["task"]], "published": published(r)} for r in rows
        ],
        "caveats": caveats(rows, as_stored=True),
        "composite": composite_lines(read_summary(results / "composite.tsv")),
        "comparisons": read_summary(results / "comparisons.tsv"),
        "views": [view for task in main for view in _views(results, task, plan["seeds"], rows)],
        "runs": [_lineage(results, run, plan["seeds"], rows) for run in plan["runs"]],
        "quality": {
            task: read_document(results / f"metrics/quality/{task}.json")["sets"] for task in main
        },
    }


def _views(
    results: Path, task: str, seeds: list[int], rows: list[dict[str, str]]
) -> Iterator[Record]:
    """One for each model and evaluation set."""
    for details in read_document(results / f"metrics/statistics/{task}.json")["details"]:
        model, name = details["model"], details["eval_set"]
        examples = results / f"examples/{task}/{model}@{name}.json.gz"
        yield details | {
            "task": task,
            "row": next(
                r for r in rows if (r["task"], r["model"], r["eval_set"]) == (task, model, name)
            ),
            "curves": {
                seed: _curve(results / f"curves/{task}/{model}/{seed}.tsv") for seed in seeds
            },
            "examples": base64.b64encode(examples.read_bytes()).decode()
            if examples.exists()
            else "",
        }


def _curve(path: Path) -> Record:
    losses = [float(point["loss"]) for point in read_summary(path)]
    width = -(-len(losses) // CURVE_POINTS)
    starts = range(0, len(losses), width)
    return {
        "steps": [min(start + width, len(losses)) for start in starts],
        "losses": [round(fmean(losses[start : start + width]), 4) for start in starts],
    }


def _lineage(results: Path, run: Record, seeds: list[int], rows: list[dict[str, str]]) -> Record:
    task, model = run["task"], run["model"]

    def manifest(name: str) -> list[Record]:
        return read_manifest(results / f"manifests/{name}.json")

    files = [e for family in ("download", "download_eval") for e in manifest(f"{family}/{task}")]
    return run | {
        "row": next(row for row in rows if (row["task"], row["model"]) == (task, model)),
        "files": {entry["split"]: entry for entry in files if entry["split"]},
        "tokenizer": manifest(f"tokenizer/{model}")[0],
        "checkpoint": manifest(f"checkpoint/{model}")[0],
        "settings": manifest(f"finetune/{task}/{model}/{seeds[0]}")[0]["settings"],
        "alignment": read_document(results / f"metrics/alignment/{task}/{model}.json")["sets"],
    }
