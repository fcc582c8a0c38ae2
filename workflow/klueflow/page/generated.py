"""What the page shows of BERTScore and fact extraction."""

from pathlib import Path

from klueflow.files import Record, read_manifest
from klueflow.generated import BERTSCORE, FACTS, Generated
from klueflow.page.figures import f1_against_invented, histogram
from klueflow.report.rankings import ranking_tables

Rows = list[dict[str, str]]


def gather(
    results: Path, entries: list[Generated], rows: Rows, views: list[Record], ranked: Rows
) -> Record:
    rewrites = [view for view in views if view["task"] == BERTSCORE]
    figures = {f"histogram-{view['model']}": histogram(view["overview"]) for view in rewrites}
    corpora: dict[str, Record] = {}
    for row in (row for row in rows if row["task"] == FACTS):
        corpus = corpora.setdefault(row["eval_set"], {"row": row, "systems": {}})
        corpus["systems"].setdefault(row["model"], {})[row["metric"]] = row
    for name, corpus in corpora.items():
        corpus["rankings"] = list(
            ranking_tables([row for row in ranked if row["eval_set"] == name])
        )
        (corpus["notes"],) = read_manifest(results / f"manifests/notes/{name}.json")
        points = [
            {
                "system": model,
                "metrics": {m: float(r["mean"]) if r["mean"] else None for m, r in own.items()},
            }
            for model, own in corpus["systems"].items()
        ]
        figures[f"invented-{name}"] = f1_against_invented(points)
    return {
        "rewrites": rewrites,
        "corpora": corpora,
        "figures": figures,
        "generated": [_lineage(results, entry) for entry in entries],
    }


def _lineage(results: Path, entry: Generated) -> Record:
    def manifest(family: str) -> Record:
        return read_manifest(results / entry.manifest(family).removeprefix("results/"))[0]

    return {
        "task": entry.task,
        "model": entry.model,
        "made": manifest(entry.maker),
        "notes": manifest("notes") if entry.task == FACTS else None,
        "fine_tuned": bool(entry.seeds),
    }
