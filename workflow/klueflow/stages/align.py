"""Turns training rows into features, and sets aside the rows that select a checkpoint."""

from pathlib import Path

from klueflow.files import Record, read_document, write_document, write_manifest
from klueflow.tables import read_table, write_table
from klueflow.tasks.spec import load_spec
from klueflow.tokenization.aligner import aligner_class, describe_features
from klueflow.tokenization.offsets import OffsetTokenizer
from klueflow.tokenization.sampling import hold_out, sample_rows


def run(task: str, settings: Path, data: Path, tokenizer: Path, out: Path, manifest: Path) -> None:
    options, spec = read_document(settings), load_spec(task)
    available = read_table(data / "train.parquet")
    for_selection: list[Record] = []
    if options["select"] == "holdout":
        available, for_selection = hold_out(available, options["holdout_share"], spec.group_by)
    elif options["select"] == "dev":
        for_selection = read_table(data / "dev.parquet")
    rows = sample_rows(available, options["max_train"], spec.sample_by)

    kind, splitter = aligner_class(task), OffsetTokenizer(tokenizer)
    aligner = kind(options, kind.build_vocabulary(rows, options))
    features = [{"id": row["id"]} | aligner.encode_for_training(row, splitter) for row in rows]
    write_table(out / "train.parquet", features)
    write_document(out / "vocabulary.json", aligner.vocabulary)
    if for_selection:
        write_table(out / "selection.parquet", aligner.encode_all(for_selection, splitter))
        write_table(out / "selection.gold.parquet", for_selection)
    write_manifest(manifest, [describe_features("train", features, len(available))])
