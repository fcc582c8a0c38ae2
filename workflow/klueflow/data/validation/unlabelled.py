"""Rows for a model to label: a few from a program, or a file of any length in parts."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from klueflow.base.errors import InputError
from klueflow.base.files import Record, data_sha256
from klueflow.base.task_spec import load_spec
from klueflow.base.user_files import AS_GIVEN, check_size
from klueflow.data.validation.contract import load_contract
from klueflow.data.validation.findings import REPEATED_ID, Finding, listing
from klueflow.data.validation.reading import (
    PLAIN,
    ReadOptions,
    field_names,
    label_spelling,
    row_id,
    rows_of,
    stream_records,
    with_field_names,
)

PART_RECORDS = 10_000
# Reading stops at the end of the part in which there are this many.
ENOUGH_ERRORS = 1000
# A row's columns, and its values.
Given = tuple[tuple[str, ...], tuple[Any, ...]]


class Part(NamedTuple):
    rows: list[Record]
    # For each row, what a table of predictions repeats of it.
    given: list[Given]


@dataclass
class Unlabelled:
    task: str
    options: ReadOptions = PLAIN
    _checks: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        self.options = replace(self.options, labelled=False)
        self.contract, self.spell = (
            load_contract(self.task),
            label_spelling(self.task, self.options),
        )
        columns = self.contract.stored_columns(labelled=False)
        self._checks = {name: TypeAdapter(own.cell).validator for name, own in columns.items()}

    def from_objects(self, given: Iterable[str | Mapping[str, Any]]) -> list[Record]:
        """A row without an id is named by its place."""
        names = field_names(self.contract, self.options)
        records = with_field_names(Path("a row"), map(self._record, given), names, [])
        rows = [
            row
            for number, record in enumerate(records, 1)
            for row in rows_of(self.contract, self.spell, _named(record, number))
        ]
        if errors := self._errors(rows):
            raise InputError(listing("the input", errors, "rows"))
        return rows

    def _record(self, given: object) -> Record:
        texts = self.contract.text_inputs
        if isinstance(given, str) and len(texts) == 1:
            return {texts[0]: given}
        if isinstance(given, Mapping) and all(isinstance(key, str) for key in given):
            return dict(given)
        fields = texts or (self.contract.inputs if self.contract.flat else self.contract.fields)
        raise InputError(
            f"a row of {self.task} is {'a text, or ' * (len(texts) == 1)}a dict with "
            f"{', '.join(fields)}, and not a {type(given).__name__}"
        )

    def from_file(self, path: Path) -> Iterator[Part]:
        """An error can come after sound parts, so take them all before using any."""
        check_size(path, path.stat().st_size)
        official = {file.sha256 for file in load_spec(self.task).splits.values()}
        published, errors, count = data_sha256(path) in official, list[Finding](), 0
        records = enumerate(stream_records(self.task, path, self.options, as_given=True), 1)
        # On disk, so that memory does not grow with the file.
        with closing(sqlite3.connect("")) as ids:
            ids.execute("create table seen (id blob primary key) without rowid")
            has_ids = None
            while len(errors) < ENOUGH_ERRORS and (taken := list(islice(records, PART_RECORDS))):
                if has_ids is None:
                    has_ids = any(record.get("id") is not None for _, record in taken)
                part = self._part(taken, has_ids, published)
                found = self._errors(part.rows, published)
                errors += found or _repeated(ids, part.rows)
                count += len(part.rows)
                if not errors:
                    yield part
        if errors:
            raise InputError(listing("the file", errors, path))
        if not count:
            raise InputError(f"{path}: has no rows")

    def _part(self, records: list[tuple[int, Record]], has_ids: bool, published: bool) -> Part:
        part, shown = Part([], []), ("id", *(self.contract.text_inputs or self.contract.inputs))
        is_whole = load_spec(self.task).sample_by == "id"
        for number, record in records:
            given, named = record.pop(AS_GIVEN, None), record if has_ids else _named(record, number)
            for row in rows_of(self.contract, self.spell, named, published):
                part.rows.append(row)
                part.given.append(
                    given if given and is_whole else (shown, tuple(map(row.get, shown)))
                )
        return part

    def _errors(self, rows: list[Record], published: bool = False) -> list[Finding]:
        if all(map(self._is_sound, rows)) and len({row["id"] for row in rows}) == len(rows):
            return []
        # pandera names the faults. It is too slow to start for one sound sentence.
        from klueflow.data.validation.schema import check_rows

        return check_rows(self.task, rows, self.options, published).errors

    def _is_sound(self, row: Record) -> bool:
        try:
            for name, check in self._checks.items():
                check.validate_python(row.get(name), strict=True)
        except ValidationError:
            return False
        return not (row["faults"] or any(rule(row) for rule in self.contract.input_errors))


def _named(record: Record, number: int) -> Record:
    return record if record.get("id") is not None else record | {"id": row_id(number)}


def _repeated(ids: sqlite3.Connection, rows: list[Record]) -> list[Finding]:
    """Those whose id an earlier part has."""
    add = "insert or ignore into seen values (?)"
    return [Finding(r["id"], REPEATED_ID) for r in rows if not ids.execute(add, [r["id"]]).rowcount]
