from typing import Annotated

import pyarrow as pa
from pydantic import Field

from klueflow.files import Record
from klueflow.validation.contract import Column, DataContract, Text
from klueflow.validation.official_formats import json_records

BANDS = ("0 to 1", "1 to 2", "2 to 3", "3 to 4", "4 to 5")


def to_row(record: Record) -> Record:
    labels = record["labels"] if isinstance(record.get("labels"), dict) else {}
    return {
        "id": record.get("guid"),
        "sentence1": record.get("sentence1"),
        "sentence2": record.get("sentence2"),
        # `label` is `real-label` rounded to one decimal; some copies have nothing else.
        "label": labels.get("real-label", labels.get("label")),
        "rounded_label": labels.get("label"),
        "source": record.get("source"),
    }


def labels_disagree(row: Record) -> str | None:
    rounded = row["rounded_label"]
    if isinstance(rounded, int | float) and abs(rounded - row["label"]) > 0.1:
        return f"label is {rounded}, but real-label, which is used, is {row['label']}"
    return None


CONTRACT = DataContract(
    read=lambda path: map(to_row, json_records(path)),
    from_hub=lambda record, _: [to_row(record)],
    columns={
        "sentence1": Column(Text),
        "sentence2": Column(Text),
        "label": Column(Annotated[float, Field(ge=0, le=5)], pa.float64()),
        "source": Column(str | None),
    },
    inputs=["sentence1", "sentence2"],
    length=lambda row: len(row["sentence1"]) + len(row["sentence2"]),
    max_length=1000,
    labels_of=lambda row: [BANDS[min(int(row["label"]), 4)]],
    labels=BANDS,
    warnings=[labels_disagree],
)
