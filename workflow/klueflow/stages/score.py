from pathlib import Path

from klueflow.files import Record, write_document
from klueflow.scoring.predictions import read_predictions, score_predictions
from klueflow.scoring.scorer import Score
from klueflow.tables import read_table


def run(task: str, gold: Path, predictions: Path, out: Path) -> None:
    for table in sorted(gold.glob("*.parquet")):
        rows = read_table(table)
        score = score_file(task, rows, predictions / f"{table.stem}.jsonl")
        ceiling = score_file(task, rows, gold / f"{table.stem}.ceiling.jsonl")
        # Lists stay out of the `dvc metrics show` table.
        details = {"notes": score.notes, "ceilings": list(ceiling.metrics.items())}
        write_document(out / f"{table.stem}.json", {**score.metrics, "n": score.n, **details})


def score_file(task: str, rows: list[Record], path: Path) -> Score:
    return score_predictions(task, rows, read_predictions(path), str(path))
