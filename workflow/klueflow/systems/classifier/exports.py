"""A folder from `klueflow export`, which predicts as it did in its workspace."""

from dataclasses import replace
from pathlib import Path

from klueflow.base.files import Record
from klueflow.systems.encoder.finetuned import FineTunedModel

RUNTIME_KEYS = ("threads", "micro_batch_tokens")


def export_lines(
    folder: Path, labels: list[str], rows: list[Record], given: Record
) -> list[Record]:
    """Cut input is marked `cut`."""
    model = FineTunedModel.exported(folder)
    settings = model.about["settings"] | {key: given[key] for key in RUNTIME_KEYS}
    vocabulary = model.about["vocabulary"] | ({"labels": labels} if labels else {})
    about = model.about | {"settings": settings, "vocabulary": vocabulary}
    return replace(model, about=about).predict(rows)
