from pathlib import Path

from klueflow.files import read_document, write_json_lines
from klueflow.tables import read_table
from klueflow.tokenization.aligner import aligner_class
from klueflow.training.model import TaskModel
from klueflow.training.runtime import Runtime


def run(
    task: str,
    settings: Path,
    aligned: Path,
    vocabulary: Path,
    model: Path,
    checkpoint: Path,
    tokenizer: Path,
    out: Path,
) -> None:
    options, inventories = read_document(settings), read_document(vocabulary)
    runtime = Runtime.start(options)
    network = TaskModel.load(task, model, checkpoint, tokenizer / "tokenizer.json", inventories)
    network.to(runtime.device)
    aligner = aligner_class(task)(options, inventories)
    for table in sorted(aligned.glob("*.parquet")):
        features = read_table(table)
        outputs = network.predict(
            features, runtime, f"predict {task} {checkpoint.name} {table.stem}"
        )
        write_json_lines(out / f"{table.stem}.jsonl", aligner.decode_all(features, outputs))
