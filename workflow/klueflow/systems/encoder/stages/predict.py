from pathlib import Path

from klueflow.base.files import file_sha256, read_document, write_json_lines, write_manifest
from klueflow.base.tables import read_table
from klueflow.pretrained.runtime import Runtime
from klueflow.systems.encoder.tokenization.aligner import aligner_class
from klueflow.systems.encoder.training.model import TaskModel


def run(
    task: str,
    settings: Path,
    aligned: Path,
    vocabulary: Path,
    model: Path,
    checkpoint: Path,
    tokenizer: Path,
    out: Path,
    manifest: Path,
) -> None:
    options, inventories = read_document(settings), read_document(vocabulary)
    runtime = Runtime.start(options)
    network = TaskModel.load(
        task,
        model,
        checkpoint,
        tokenizer / "tokenizer.json",
        inventories,
        options.get("trust_code", False),
    )
    network.to(runtime.device)
    aligner = aligner_class(task)(options, inventories)
    entries = []
    for table in sorted(aligned.glob("*.parquet")):
        features = read_table(table)
        outputs = network.predict(
            features, runtime, f"predict {task} {checkpoint.name} {table.stem}"
        )
        path = out / f"{table.stem}.jsonl"
        write_json_lines(path, aligner.decode_all(features, outputs))
        entries.append(
            {"split": table.stem, "sha256": file_sha256(path), "environment": runtime.describe()}
        )
    write_manifest(manifest, entries)
