"""Turns evaluation rows into features, and sends their gold through alignment and decoding."""

from pathlib import Path

from klueflow.files import Record, file_sha256, read_document, write_json_lines, write_manifest
from klueflow.tables import read_facts, read_table, write_table
from klueflow.tasks.spec import load_spec
from klueflow.tokenization.aligner import aligner_class
from klueflow.tokenization.offsets import OffsetTokenizer, describe_environment
from klueflow.tokenization.sampling import sample_rows


def run(
    task: str,
    settings: Path,
    data: Path,
    tokenizer: Path,
    vocabulary: Path,
    out: Path,
    gold: Path,
    manifest: Path,
) -> None:
    options, splitter = read_document(settings), OffsetTokenizer(tokenizer / "tokenizer.json")
    aligner = aligner_class(task)(options, read_document(vocabulary))
    entries: list[Record] = []
    for table in sorted(data.glob("*.parquet")):
        available, facts = read_table(table), read_facts(table)
        # Whoever brings rows without answers wants a prediction for each.
        size = options["max_eval"] if facts["labelled"] else None
        rows = sample_rows(available, size, load_spec(task).sample_by)
        features, counts = aligner.encode_and_count(rows, splitter, labelled=facts["labelled"])
        write_table(out / table.name, features)
        entry = {
            "split": table.stem,
            "available": len(available),
            "environment": describe_environment(),
        }
        entry["features_sha256"] = file_sha256(out / table.name)
        if facts["labelled"]:
            write_table(gold / table.name, rows, facts=facts)
            entry["gold_sha256"] = file_sha256(gold / table.name)
            best = aligner.best_reachable(rows, features)
            write_json_lines(gold / f"{table.stem}.ceiling.jsonl", best)
        entries.append(entry | counts)
    write_manifest(manifest, entries)
