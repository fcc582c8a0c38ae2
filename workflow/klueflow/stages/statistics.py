"""One task's intervals, slices and comparisons of models, and the examples for the report."""

import gzip
import json
from itertools import combinations
from pathlib import Path

import pyarrow.parquet as pq

from klueflow.directions import value_range
from klueflow.files import Record, read_document, write_document
from klueflow.statistics.bootstrap import Estimate, rounded
from klueflow.statistics.examples import browsable, confusion_matrix
from klueflow.statistics.systems import (
    MIN_UNITS,
    System,
    common_ids,
    estimate,
    estimate_slice,
    read_lines_by_id,
)
from klueflow.tables import read_facts, read_table


def run(
    task: str,
    settings: Path,
    gold: Path,
    aligned: Path,
    predictions: Path,
    scores: Path,
    out: Path,
    examples: Path,
) -> None:
    options = read_document(settings)
    models, seeds = options["models"], options["seeds"]
    examples.mkdir(parents=True, exist_ok=True)
    found: Record = {"intervals": {model: {} for model in models}, "details": [], "comparisons": []}
    for name in sorted(table.stem for table in (gold / models[0]).glob("*.parquet")):
        systems, trusted = {}, {}
        for model in models:
            table = gold / model / f"{name}.parquet"
            facts = read_facts(table)
            system = systems[model] = System(
                task,
                read_table(table),
                [
                    read_lines_by_id(predictions / model / str(seed) / f"{name}.jsonl")
                    for seed in seeds
                ],
                facts["labels"],
                _features(aligned / model / "eval" / table.name),
            )
            recorded = [
                read_document(scores / model / str(seed) / f"{name}.json") for seed in seeds
            ]
            trusted[model] = system.reproduced_metrics(recorded)
            details = {"model": model, "eval_set": name, "private": facts["private"]}
            found["details"].append(
                details | _details(system, seeds, trusted[model], facts["private"])
            )
            if not facts["private"]:
                content = {"drawing": system.analysis.drawing, "examples": browsable(system)}
                packed = gzip.compress(json.dumps(content, ensure_ascii=False).encode(), 6, mtime=0)
                (examples / f"{model}@{name}.json.gz").write_bytes(packed)

        estimates = _estimates(systems)
        for model, system in systems.items():
            enough = len(set(system.units)) >= MIN_UNITS
            found["intervals"][model][name] = {
                metric: estimates[model][metric].interval(*value_range(metric))
                for metric in trusted[model]
                if enough
            }
        for a, b in combinations(models, 2):
            tests = _compare(systems[a], systems[b], estimates[a], estimates[b])
            names = {"eval_set": name, "a": a, "b": b}
            found["comparisons"] += [
                names | t for t in tests if t["metric"] in trusted[a] and t["metric"] in trusted[b]
            ]
    write_document(
        examples / "index.json", {"files": sorted(p.name for p in examples.glob("*.gz"))}
    )
    write_document(out, found)


def _features(path: Path) -> dict[str, Record]:
    return {f["id"]: f for f in pq.ParquetFile(path).read(["id", "cut", "unknown"]).to_pylist()}


def _details(system: System, seeds: list[int], trusted: list[str], private: bool) -> Record:
    slices = []
    for name, rows in system.slices.items():
        # Git holds this file, and a source's name is text from the rows.
        if private and name.startswith("source:"):
            continue
        metric = system.slice_metric(name)
        if metric in trusted or metric != system.main_metric:
            (found,) = estimate_slice([system], name, rows)
            enough = len({system.units[row] for row in rows}) >= MIN_UNITS
            interval = (
                found.interval(*value_range(metric))
                if enough
                else {"ci_low": None, "ci_high": None}
            )
            slices.append(
                {
                    "slice": name,
                    "n": len(rows),
                    "metric": metric,
                    "value": rounded(found.value),
                    **interval,
                }
            )
    return {
        "slices": slices,
        "confusion": confusion_matrix(system),
        "collapsed_seeds": [seeds[place] for place in system.collapsed_seeds()],
    }


def _estimates(systems: dict[str, System]) -> dict[str, dict[str, Estimate]]:
    """Models with the same rows share their resamples."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for model, system in systems.items():
        groups.setdefault(tuple(row["id"] for row in system.rows), []).append(model)
    found: dict[str, dict[str, Estimate]] = {}
    for models in groups.values():
        found |= dict(zip(models, estimate([systems[model] for model in models]), strict=True))
    return found


def _compare(
    a: System, b: System, of_a: dict[str, Estimate], of_b: dict[str, Estimate]
) -> list[Record]:
    ids = common_ids(a, b)
    if len(ids) < MIN_UNITS:
        return []
    if not (whole := len(ids) == len(a.rows) == len(b.rows)):
        of_a, of_b = estimate([a.on_rows(ids), b.on_rows(ids)])
    shared = {"n": len(ids), "rows": "all" if whole else "common"}
    return [
        {
            "metric": metric,
            "mean_a": rounded(of_a[metric].value),
            "mean_b": rounded(of_b[metric].value),
            **(of_b[metric] - of_a[metric]).test(),
            **shared,
        }
        for metric in of_a
    ]
