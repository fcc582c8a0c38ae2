"""Labels new text with a fine-tuned model."""

from dataclasses import replace
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.data.validation.reading import PLAIN, ReadOptions
from klueflow.data.validation.schema import check_file
from klueflow.using.finetuned import FineTuned


def predict_file(
    task: str,
    model: str,
    path: Path,
    seed: int | None = None,
    options: ReadOptions = PLAIN,
    revision: str = "workspace",
) -> list[Record]:
    """Lines in the predictions format, in the file's order. Cut input is marked `cut`."""
    checked = check_file(task, path, replace(options, labelled=False))
    if checked.errors:
        lines = [finding.located(path) for finding in checked.errors]
        raise InputError("\n  ".join([f"the file has {len(lines)} errors:", *lines]))
    return FineTuned.find(task, model, seed, revision).predict(checked.rows)
