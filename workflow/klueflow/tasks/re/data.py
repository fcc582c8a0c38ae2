from typing import Annotated

import pyarrow as pa
from pydantic import Field
from typing_extensions import TypedDict

from klueflow.base.files import Record
from klueflow.data.spreadsheets import literal_in
from klueflow.data.validation.contract import (
    STRING,
    Column,
    DataContract,
    MaybeBlank,
    RowRule,
    Text,
)
from klueflow.data.validation.spacing import SpacingErrors
from klueflow.tasks.re.spec import ENTITY_TYPES

ENTITY_COLUMNS = ("subject_entity", "object_entity")
MISSPELLED_TYPES = {own for kind in ENTITY_TYPES for own in (kind.lower(), kind.title())}


class Entity(TypedDict):
    word: Text
    start_idx: Annotated[int, Field(ge=0)]
    # Inclusive.
    end_idx: Annotated[int, Field(ge=0)]
    type: Text


STORED_ENTITY = pa.struct(
    {"word": STRING, "start_idx": pa.int64(), "end_idx": pa.int64(), "type": STRING}
)


def to_rows(record: Record) -> list[Record]:
    return [record | {name: literal_in(record[name]) for name in ENTITY_COLUMNS}]


def misspelled_type(row: Record) -> str | None:
    """Any type will do, so this would pass for another."""
    odd = {row[name]["type"] for name in ENTITY_COLUMNS} & MISSPELLED_TYPES
    return f"the entity type {min(odd)!r} is not KLUE's {min(odd).upper()!r}" if odd else None


def misplaced(column: str) -> RowRule:
    def misplaced_entity(row: Record) -> str | None:
        start, end, word = (row[column][key] for key in ("start_idx", "end_idx", "word"))
        found = row["sentence"][start : end + 1]
        if found == word and end < len(row["sentence"]):
            return None
        return f"{column} is {word!r}, but offsets {start} to {end} (inclusive) hold {found!r}"

    return misplaced_entity


def respace(row: Record, errors: SpacingErrors) -> Record:
    edges = {row[name][key] for name in ENTITY_COLUMNS for key in ("start_idx", "end_idx")}
    new = errors.apply(row["sentence"], {i for i in edges if row["sentence"][i] == " "})
    changed: Record = {"sentence": new.text}
    for name in ENTITY_COLUMNS:
        start, end = new.moved[row[name]["start_idx"]], new.moved[row[name]["end_idx"]]
        placed = {"word": new.text[start : end + 1], "start_idx": start, "end_idx": end}
        changed[name] = row[name] | placed
    return changed


CONTRACT = DataContract(
    fields=dict.fromkeys(("sentence", *ENTITY_COLUMNS, "label", "source"), ()),
    flat=True,
    to_rows=to_rows,
    columns={
        "sentence": Column(Text),
        **{name: Column(Entity, STORED_ENTITY) for name in ENTITY_COLUMNS},
        "label": Column(str),
        "source": Column(MaybeBlank | None),
    },
    inputs=["sentence", *ENTITY_COLUMNS],
    targets=["label"],
    label_column="label",
    length=lambda row: len(row["sentence"]),
    max_length=1000,
    classes_of=lambda row: [row["label"]],
    input_errors=[misplaced(name) for name in ENTITY_COLUMNS],
    warnings=[misspelled_type],
    passages=lambda row: [row["sentence"]],
    respace=respace,
)
