"""What a task supplies to be read and validated."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
from pydantic import AfterValidator, Field

from klueflow.files import Record
from klueflow.tasks import task_part

# Gives the cause of a row's fault, or None.
RowRule = Callable[[Record], str | None]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank")
    return text


# The length constraint also makes pydantic refuse lone surrogates, which Parquet cannot hold.
Text = Annotated[str, Field(min_length=1), AfterValidator(_not_blank)]
STRING = pa.string()
STRINGS = pa.list_(STRING)
INTEGERS = pa.list_(pa.int64())


@dataclass(frozen=True)
class Column:
    # The Python type of a cell, checked strictly.
    cell: Any
    stored_as: pa.DataType = STRING


@dataclass(frozen=True)
class DataContract:
    # Rows from a file in the official format. A row may carry "faults" that the reader met,
    # and other keys for the rules to see; only `columns` are stored.
    read: Callable[[Path], Iterable[Record]]
    # Rows from one record of the Hub's Parquet and an id for it, should it have none.
    from_hub: Callable[[Record, str], Iterable[Record]]
    columns: Mapping[str, Column]
    # The columns that the model reads; rows equal in all of them are duplicates.
    inputs: Sequence[str]
    # A row's length in characters, and the length beyond which it is suspect.
    length: Callable[[Record], int]
    max_length: int
    # The labels that a row carries, and those that a split should show.
    labels_of: Callable[[Record], Iterable[str]]
    labels: Sequence[str]
    errors: Sequence[RowRule] = ()
    warnings: Sequence[RowRule] = ()

    @property
    def table_schema(self) -> pa.Schema:
        return pa.schema({"id": STRING} | {n: c.stored_as for n, c in self.columns.items()})


def load_contract(task: str) -> DataContract:
    contract: DataContract = task_part(task, "data", "CONTRACT")
    return contract
