from pathlib import Path

from klueflow.files import read_document, write_document
from klueflow.scoring.predictions import read_predictions, score_predictions
from klueflow.tables import read_facts, read_table


def run(task: str, settings: Path, gold: Path, predictions: Path, overlap: Path, out: Path) -> None:
    sources, overlapping = read_document(settings)["overlap_with"], read_document(overlap)["sets"]
    for table in sorted(gold.glob("*.parquet")):
        rows, labels = read_table(table), read_facts(table)["labels"]
        path = predictions / f"{table.stem}.jsonl"
        lines = read_predictions(path)
        score = score_predictions(task, rows, lines, str(path), labels)

        seen = {name for source in sources for name in overlapping[table.stem][source]}
        unseen_rows, unseen_lines = (
            [r for r in side if r["id"] not in seen] for side in (rows, lines)
        )
        unseen = {}
        if unseen_rows:
            unseen = score_predictions(task, unseen_rows, unseen_lines, str(path), labels).metrics
        # Lists stay out of the `dvc metrics show` table.
        details = {
            "notes": score.notes,
            "without_overlap": [[name, unseen.get(name)] for name in score.metrics],
        }
        counts = {"n": score.n, "n_overlap": len(rows) - len(unseen_rows)}
        write_document(out / f"{table.stem}.json", {**score.metrics, **counts, **details})
