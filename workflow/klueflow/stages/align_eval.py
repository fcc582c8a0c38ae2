"""Turns evaluation rows into features, and sends their gold through alignment and decoding."""

from pathlib import Path

from klueflow.files import read_document, write_json_lines, write_manifest
from klueflow.tables import read_table, write_table
from klueflow.tasks.spec import load_spec
from klueflow.tokenization.aligner import aligner_class, describe_features
from klueflow.tokenization.offsets import OffsetTokenizer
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
    options, splitter = read_document(settings), OffsetTokenizer(tokenizer)
    aligner = aligner_class(task)(options, read_document(vocabulary))
    entries = []
    for table in sorted(data.glob("*.parquet")):
        available = read_table(table)
        rows = sample_rows(available, options["max_eval"], load_spec(task).sample_by)
        features = aligner.encode_all(rows, splitter)
        write_table(out / table.name, features)
        write_table(gold / table.name, rows)
        best = aligner.best_reachable(rows, features)
        write_json_lines(gold / f"{table.stem}.ceiling.jsonl", best)
        entries.append(describe_features(table.stem, features, len(available)))
    write_manifest(manifest, entries)
