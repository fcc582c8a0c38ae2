"""Turns evaluation rows into features, and sends their gold through alignment and decoding."""

from pathlib import Path

from klueflow.files import read_document, write_json_lines, write_manifest
from klueflow.tables import read_facts, read_table, write_table
from klueflow.tasks.spec import load_spec
from klueflow.tokenization.aligner import aligner_class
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
    options, splitter = read_document(settings), OffsetTokenizer(tokenizer / "tokenizer.json")
    aligner = aligner_class(task)(options, read_document(vocabulary))
    entries = []
    for table in sorted(data.glob("*.parquet")):
        available, facts = read_table(table), read_facts(table)
        # Whoever brings rows without answers wants a prediction for each.
        size = options["max_eval"] if facts["labelled"] else None
        rows = sample_rows(available, size, load_spec(task).sample_by)
        features, counts = aligner.encode_and_count(rows, splitter, labelled=facts["labelled"])
        write_table(out / table.name, features)
        if facts["labelled"]:
            write_table(gold / table.name, rows, facts=facts)
            best = aligner.best_reachable(rows, features)
            write_json_lines(gold / f"{table.stem}.ceiling.jsonl", best)
        entries.append({"split": table.stem, "available": len(available)} | counts)
    write_manifest(manifest, entries)
