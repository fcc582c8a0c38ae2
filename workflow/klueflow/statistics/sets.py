"""What the pipeline stores about one evaluation set: intervals, slices, tests and examples."""

import gzip
import json
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from klueflow.base.files import Record, write_document
from klueflow.statistics.bootstrap import Estimate, rounded
from klueflow.statistics.coverage import coverage
from klueflow.statistics.directions import value_range
from klueflow.statistics.examples import browsable, confusion_matrix
from klueflow.statistics.systems import MIN_UNITS, System, common_ids, estimate, estimate_slice

Estimates = dict[str, Estimate]


def analyse(
    name: str,
    systems: Mapping[str, System],
    trusted: Mapping[str, Sequence[str]],
    seeds: Mapping[str, Sequence[int]],
    private: bool,
    examples: Path,
    compared: Collection[str] | None = None,
) -> Record:
    """Only a model's `trusted` metrics get intervals, and only those in `compared` get tests."""
    estimates = _estimates(systems)
    found: Record = {"intervals": {}, "details": [], "comparisons": []}
    for model, system in systems.items():
        found["intervals"][model] = {name: intervals(system, estimates[model], trusted[model])}
        collapsed = system.collapsed_seeds() if seeds[model] else []
        found["details"].append(
            {
                "model": model,
                "eval_set": name,
                "private": private,
                "slices": slice_scores(system, trusted[model], private),
                "confusion": confusion_matrix(system),
                "collapsed_seeds": [seeds[model][place] for place in collapsed],
                **({"coverage": curves} if (curves := coverage(system)) else {}),
            }
        )
        if not private:
            write_examples(examples, model, name, system, browsable(system))
    for a, b in combinations(systems, 2):
        metrics = [m for m in trusted[a] if m in trusted[b] and m in (compared or [m])]
        tests = compare(systems[a], systems[b], metrics, (estimates[a], estimates[b]))
        found["comparisons"] += [{"eval_set": name, "a": a, "b": b} | test for test in tests]
    return found


def _estimates(systems: Mapping[str, System]) -> dict[str, Estimates]:
    """Models with the same rows share their resamples."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for model, system in systems.items():
        groups.setdefault(tuple(row["id"] for row in system.rows), []).append(model)
    found: dict[str, Estimates] = {}
    for models in groups.values():
        found |= dict(zip(models, estimate([systems[model] for model in models]), strict=True))
    return found


def intervals(system: System, estimates: Estimates, metrics: Sequence[str]) -> Record:
    enough = len(set(system.units)) >= MIN_UNITS
    return {name: estimates[name].interval(*value_range(name)) for name in metrics if enough}


def slice_scores(system: System, trusted: Collection[str], private: bool) -> list[Record]:
    slices = []
    for name, rows in system.slices.items():
        metric = system.slice_metric(name)
        # Git holds these, and a source's name is text from the rows.
        is_secret = private and name.startswith("source:")
        if is_secret or (metric == system.main_metric and metric not in trusted):
            continue
        (found,) = estimate_slice([system], name, rows)
        enough = len({system.units[row] for row in rows}) >= MIN_UNITS
        ends = found.interval(*value_range(metric)) if enough else {"ci_low": None, "ci_high": None}
        slices.append(
            {"slice": name, "n": len(rows), "metric": metric, "value": rounded(found.value), **ends}
        )
    return slices


def compare(
    a: System, b: System, metrics: Sequence[str], paired: Sequence[Estimates] = ()
) -> list[Record]:
    """`paired` holds estimates from the same resamples, if the two have the same rows."""
    ids = common_ids(a, b)
    if len(ids) < MIN_UNITS:
        return []
    whole = len(ids) == len(a.rows) == len(b.rows)
    in_order = whole and [row["id"] for row in b.rows] == ids
    of_a, of_b = paired if paired and in_order else estimate([a.on_rows(ids), b.on_rows(ids)])
    return [
        {
            "metric": metric,
            "mean_a": rounded(of_a[metric].value),
            "mean_b": rounded(of_b[metric].value),
            **(of_b[metric] - of_a[metric]).test(),
            "n": len(ids),
            "rows": "all" if whole else "common",
        }
        for metric in metrics
    ]


def write_examples(
    folder: Path, model: str, name: str, system: System, examples: list[Record]
) -> None:
    content = {"drawing": system.analysis.drawing, "examples": examples, "of": len(system.rows)}
    text = json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{model}@{name}.json.gz").write_bytes(gzip.compress(text, 6, mtime=0))


def write_index(folder: Path, **more: object) -> None:
    write_document(
        folder / "index.json", {"files": sorted(p.name for p in folder.glob("*.gz")), **more}
    )
