from typing import Literal

from klueflow.files import Record
from klueflow.tasks.ynat.spec import LABELS
from klueflow.validation.contract import Column, DataContract, Text
from klueflow.validation.official_formats import json_records


def to_row(record: Record) -> Record:
    return {"id": record.get("guid"), "title": record.get("title"), "label": record.get("label")}


CONTRACT = DataContract(
    read=lambda path: map(to_row, json_records(path)),
    from_hub=lambda record, _: [to_row(record)],
    columns={"title": Column(Text), "label": Column(Literal[LABELS])},
    inputs=["title"],
    length=lambda row: len(row["title"]),
    max_length=200,
    labels_of=lambda row: [row["label"]],
    labels=LABELS,
)
