"""Gathers what the page shows from the results folder."""

import base64
from collections.abc import Iterator
from pathlib import Path

from klueflow.files import Record, read_document, read_manifest
from klueflow.generated import MAIN_METRICS, Generated
from klueflow.page import generated
from klueflow.page.published import published
from klueflow.report.composite import composite_lines
from klueflow.report.display import caveats
from klueflow.report.summary import read_summary


def gather(results: Path) -> Record:
    plan = read_document(results / "settings/summary.json")
    rows, entries = read_summary(results / "summary.tsv"), Generated.all_in(plan)
    trained = {run["task"]: run["main_metric"] for run in plan["runs"]}
    main = trained | MAIN_METRICS
    sources = {task: task for task in trained} | {entry.group: entry.task for entry in entries}
    views = [view for name, task in sources.items() for view in _views(results, name, task, rows)]
    ranked = read_summary(results / "rankings.tsv")
    return {
        "rows": [
            r | {"main": r["metric"] == main[r["task"]], "published": published(r)} for r in rows
        ],
        "caveats": caveats(rows, as_stored=True),
        "composite": composite_lines(read_summary(results / "composite.tsv")),
        "comparisons": read_summary(results / "comparisons.tsv"),
        "views": views,
        "runs": [_lineage(results, run, plan["seeds"], rows) for run in plan["runs"]],
        "quality": {
            t: read_document(results / f"metrics/quality/{t}.json")["sets"] for t in trained
        },
        **generated.gather(results, entries, rows, views, ranked),
    }


def _views(results: Path, source: str, task: str, rows: list[dict[str, str]]) -> Iterator[Record]:
    """One for each model and evaluation set."""
    curves = read_document(results / f"examples/{source}/index.json").get("curves", {})
    for details in read_document(results / f"metrics/statistics/{source}.json")["details"]:
        model, name = details["model"], details["eval_set"]
        examples = results / f"examples/{source}/{model}@{name}.json.gz"
        row = next(r for r in rows if (r["task"], r["model"], r["eval_set"]) == (task, model, name))
        yield (
            {"confusion": None}
            | details
            | {
                "task": task,
                "row": row,
                "seeds": int(row["seeds"] or 1),
                "curves": curves.get(model),
                "examples": base64.b64encode(examples.read_bytes()).decode()
                if examples.exists()
                else "",
            }
        )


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
