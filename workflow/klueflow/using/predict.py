"""Labels new text with a fine-tuned model."""

from dataclasses import replace
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.plugins import task_names
from klueflow.data.validation.findings import listing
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
    # Only its model tells what a user's own task is like.
    found = None if task in task_names() else FineTuned.find(task, model, seed, revision)
    checked = check_file(found.like if found else task, path, replace(options, labelled=False))
    if checked.errors:
        raise InputError(listing("the file", checked.errors, path))
    return (found or FineTuned.find(task, model, seed, revision)).predict(checked.rows)
