"""What the tokenizer does to each set, known before any training."""

from pathlib import Path

from klueflow.base.files import Record, read_manifest, write_document
from klueflow.base.tables import read_facts, read_table
from klueflow.scoring.predictions import read_predictions, score_predictions


def run(task: str, settings: Path, train: Path, evaluation: Path, gold: Path, out: Path) -> None:
    """Its settings only say whether it is idle."""
    report = {
        entry["split"]: rates(entry) for entry in read_manifest(train) + read_manifest(evaluation)
    }
    for table in gold.glob("*.parquet"):
        best = gold / f"{table.stem}.ceiling.jsonl"
        labels = read_facts(table)["labels"]
        score = score_predictions(
            task, read_table(table), read_predictions(best), str(best), labels
        )
        report[table.stem]["ceiling"] = score.metrics
    write_document(out, {"sets": report})


def rates(counts: Record) -> Record:
    def percent(part: str, whole: str) -> float:
        return round(100 * counts[part] / max(counts[whole], 1), 4)

    found = {
        "tokens_per_word": round(counts["text_tokens"] / max(counts["words"], 1), 4),
        "unk_rate": percent("unknown_tokens", "text_tokens"),
        "unk_characters": percent("unknown_characters", "characters"),
        "truncated": percent("cut", "examples"),
        "windowed": percent("windowed", "examples"),
    }
    if counts["gold_edges"]:
        found["edges_inside_token"] = percent("edges_inside_token", "gold_edges")
    return found
