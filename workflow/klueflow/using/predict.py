"""Labels new text with a fine-tuned model."""

from dataclasses import replace
from pathlib import Path

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.tokenization.aligner import aligner_class
from klueflow.tokenization.offsets import OffsetTokenizer
from klueflow.using.finetuned import FineTuned
from klueflow.validation.reading import PLAIN, ReadOptions
from klueflow.validation.schema import check_file


def predict_file(
    task: str, model: str, path: Path, seed: int | None = None, options: ReadOptions = PLAIN
) -> list[Record]:
    """Lines in the predictions format, in the file's order. Cut input is marked `cut`."""
    checked = check_file(task, path, replace(options, labelled=False))
    if checked.errors:
        lines = [finding.located(path) for finding in checked.errors]
        raise InputError("\n  ".join([f"the file has {len(lines)} errors:", *lines]))
    found = FineTuned.find(task, model, seed)
    from klueflow.training.runtime import Runtime

    settings = found.about["settings"]
    runtime, aligner = (
        Runtime.start(settings),
        aligner_class(task)(settings, found.about["vocabulary"]),
    )
    features = aligner.encode_all(checked.rows, OffsetTokenizer(found.tokenizer / "tokenizer.json"))
    outputs = found.load().to(runtime.device).predict(features, runtime, f"predict {task}")
    pairs = zip(aligner.decode_all(features, outputs), features, strict=True)
    return [line | ({"cut": True} if feature["cut"] else {}) for line, feature in pairs]
