from typing import Literal

from klueflow.files import Record
from klueflow.tasks.nli.spec import LABELS
from klueflow.validation.contract import Column, DataContract, Text
from klueflow.validation.official_formats import json_records


def to_row(record: Record, label_key: str) -> Record:
    return {
        "id": record.get("guid"),
        "premise": record.get("premise"),
        "hypothesis": record.get("hypothesis"),
        "label": record.get(label_key),
        # The official train file says `genre` where dev says `source`.
        "source": record.get("source", record.get("genre")),
    }


CONTRACT = DataContract(
    read=lambda path: (to_row(record, "gold_label") for record in json_records(path)),
    from_hub=lambda record, _: [to_row(record, "label")],
    columns={
        "premise": Column(Text),
        "hypothesis": Column(Text),
        "label": Column(Literal[LABELS]),
        "source": Column(str | None),
    },
    inputs=["premise", "hypothesis"],
    length=lambda row: len(row["premise"]) + len(row["hypothesis"]),
    max_length=500,
    labels_of=lambda row: [row["label"]],
    labels=LABELS,
)
