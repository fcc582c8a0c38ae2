"""One task's intervals, slices and comparisons of models, and the examples for the report."""

import csv
from pathlib import Path
from statistics import fmean

import pyarrow.parquet as pq

from klueflow.files import Record, read_document, write_document
from klueflow.statistics.sets import analyse, write_index
from klueflow.statistics.systems import System, read_lines_by_id
from klueflow.tables import read_facts, read_table

CURVE_POINTS = 150


def run(
    task: str,
    settings: Path,
    gold: Path,
    aligned: Path,
    predictions: Path,
    scores: Path,
    curves: Path,
    out: Path,
    examples: Path,
) -> None:
    options = read_document(settings)
    models = options["models"]
    seeds: list[int] = options["seeds"]
    found: Record = {"intervals": {model: {} for model in models}, "details": [], "comparisons": []}
    for name in sorted(table.stem for table in (gold / models[0]).glob("*.parquet")):
        systems, trusted = {}, {}
        for model in models:
            table, runs = gold / model / f"{name}.parquet", [f"{model}/{seed}" for seed in seeds]
            facts = read_facts(table)
            lines = [read_lines_by_id(predictions / own / f"{name}.jsonl") for own in runs]
            features = _features(aligned / model / "eval" / table.name)
            systems[model] = System(task, read_table(table), lines, facts["labels"], features)
            recorded = [read_document(scores / own / f"{name}.json") for own in runs]
            trusted[model] = systems[model].reproduced_metrics(recorded)
        own = analyse(
            name, systems, trusted, dict.fromkeys(models, seeds), facts["private"], examples
        )
        for model, intervals in own.pop("intervals").items():
            found["intervals"][model] |= intervals
        for key, listed in own.items():
            found[key] += listed
    write_index(
        examples, curves={m: {s: _curve(curves / m / f"{s}.tsv") for s in seeds} for m in models}
    )
    write_document(out, found)


def _features(path: Path) -> dict[str, Record]:
    return {f["id"]: f for f in pq.ParquetFile(path).read(["id", "cut", "unknown"]).to_pylist()}


def _curve(path: Path) -> Record:
    points = csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t")
    losses = [float(point["loss"]) for point in points]
    width = -(-len(losses) // CURVE_POINTS)
    starts = range(0, len(losses), width)
    return {
        "steps": [min(start + width, len(losses)) for start in starts],
        "losses": [round(fmean(losses[start : start + width]), 4) for start in starts],
    }
