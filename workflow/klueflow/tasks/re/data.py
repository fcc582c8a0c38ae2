from typing import Annotated, Literal

import pyarrow as pa
from pydantic import Field
from typing_extensions import TypedDict

from klueflow.files import Record
from klueflow.tasks.re.spec import ENTITY_TYPES, LABELS
from klueflow.validation.contract import STRING, Column, DataContract, RowRule, Text
from klueflow.validation.official_formats import json_records

ENTITY_COLUMNS = ("subject_entity", "object_entity")


class Entity(TypedDict):
    word: Text
    start_idx: Annotated[int, Field(ge=0)]
    # Inclusive.
    end_idx: Annotated[int, Field(ge=0)]
    type: Literal[ENTITY_TYPES]  # type: ignore[valid-type]


STORED_ENTITY = pa.struct(
    {"word": STRING, "start_idx": pa.int64(), "end_idx": pa.int64(), "type": STRING}
)


def to_row(record: Record) -> Record:
    names = ("sentence", *ENTITY_COLUMNS, "label", "source")
    return {"id": record.get("guid")} | {name: record.get(name) for name in names}


def misplaced(column: str) -> RowRule:
    def rule(row: Record) -> str | None:
        start, end, word = (row[column][key] for key in ("start_idx", "end_idx", "word"))
        found = row["sentence"][start : end + 1]
        if found == word and end < len(row["sentence"]):
            return None
        return f"{column} is {word!r}, but offsets {start} to {end} (inclusive) hold {found!r}"

    return rule


CONTRACT = DataContract(
    read=lambda path: map(to_row, json_records(path)),
    from_hub=lambda record, _: [to_row(record)],
    columns={
        "sentence": Column(Text),
        **{name: Column(Entity, STORED_ENTITY) for name in ENTITY_COLUMNS},
        "label": Column(Literal[LABELS]),
        "source": Column(str | None),
    },
    inputs=["sentence", *ENTITY_COLUMNS],
    length=lambda row: len(row["sentence"]),
    max_length=1000,
    labels_of=lambda row: [row["label"]],
    labels=LABELS,
    errors=[misplaced(name) for name in ENTITY_COLUMNS],
)
