"""The files that `predict` writes: lines of the predictions format, or the input's table."""

import csv
import json
import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.hangul import whole_text
from klueflow.base.names import folded
from klueflow.base.whole_files import open_text
from klueflow.data import spreadsheets
from klueflow.data.spreadsheets.escaping import without_formula
from klueflow.data.validation.unlabelled import Given, Part

Labelled = tuple[Given, Record]
# A column's name, and how many before it have that name too.
Key = tuple[str, int]
PARQUET_GROUP_ROWS = 10_000
# Excel's limits. It keeps 15 digits of a number.
XLSX_ROWS, XLSX_CHARACTERS, XLSX_NUMBERS = 1_048_576, 32_767, 10**15
# What XML cannot hold, and text that would be read as its escape.
XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Output(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        # The other name that an added column gets, where the input has its own already.
        self.renamed: dict[str, str] = {}

    def survey(self, part: Part, cuts_any: Callable[[list[Record]], bool]) -> None:  # noqa: B027
        """It sees the whole input before the first prediction."""

    @abstractmethod
    def write(self, file: Path, labelled: Iterator[Labelled]) -> None: ...


class JsonLines(Output):
    def write(self, file: Path, labelled: Iterator[Labelled]) -> None:
        with open_text(file) as stream:
            stream.writelines(json.dumps(line, ensure_ascii=False) + "\n" for _, line in labelled)


class JsonList(Output):
    def write(self, file: Path, labelled: Iterator[Labelled]) -> None:
        with open_text(file) as stream:
            for number, (_, line) in enumerate(labelled):
                stream.write((",\n" if number else "[\n") + json.dumps(line, ensure_ascii=False))
            stream.write("\n]\n")


@lru_cache(maxsize=64)
def _keys(names: tuple[str, ...], cells: int) -> list[Key]:
    """A cell beyond the header has no name."""
    seen, keys = Counter[str](), []
    for name in (*names, *[""] * (cells - len(names))):
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys


def _cells(given: Given) -> dict[Key, Any]:
    names, values = given
    return dict(zip(_keys(names, len(values)), values, strict=False))


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return whole_text(value or "")
    if isinstance(value, list | dict | bool):
        return whole_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value)


class Table(Output):
    """The input's columns in their order, and then those of the prediction."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.columns: dict[Key, None] = {}
        self.has_cut = False

    def survey(self, part: Part, cuts_any: Callable[[list[Record]], bool]) -> None:
        for names, values in part.given:
            filled = max((n for n, v in enumerate(values, 1) if v is not None), default=0)
            self.columns |= dict.fromkeys(_keys(names, filled))
        self.has_cut = self.has_cut or cuts_any(part.rows)

    def write(self, file: Path, labelled: Iterator[Labelled]) -> None:
        first, names = next(labelled), [name for name, _ in self.columns]
        added = [key for key in first[1] if key not in ("id", "cut")] + ["cut"] * self.has_cut
        taken = set(map(folded, names))
        for key in (key for key in added if key in taken):
            self.renamed[key] = next(own for n in count(2) if (own := f"{key}_{n}") not in taken)

        def row(given: Given, line: Record) -> list[Any]:
            cells, line = _cells(given), {"cut": False} | line
            return [*map(cells.get, self.columns), *map(line.get, added)]

        header = [*names, *(self.renamed.get(key, key) for key in added)]
        self.write_rows(file, header, (row(*own) for own in chain([first], labelled)))

    @abstractmethod
    def write_rows(self, file: Path, header: list[str], rows: Iterator[list[Any]]) -> None: ...


class Delimited(Table):
    def write_rows(self, file: Path, header: list[str], rows: Iterator[list[Any]]) -> None:
        delimiter = "," if self.path.suffix.lower() == ".csv" else "\t"
        # Excel needs the BOM to read UTF-8.
        with open_text(file, "utf-8-sig") as stream:
            csv.writer(stream, delimiter=delimiter).writerows(
                [without_formula(_as_text(cell)) for cell in row] for row in chain([header], rows)
            )


class Workbook(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._rows = 1

    def survey(self, part: Part, cuts_any: Callable[[list[Record]], bool]) -> None:
        super().survey(part, cuts_any)
        self._rows += len(part.rows)
        if self._rows > XLSX_ROWS:
            raise self._too_large(f"a sheet has at most {XLSX_ROWS:,} rows")
        for value in (value for _, values in part.given for value in values):
            self._text(value)

    def _too_large(self, limit: str) -> InputError:
        return InputError(f"{self.path}: {limit}. Write CSV or Parquet instead.")

    def _text(self, value: Any) -> str:
        text = XLSX_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", _as_text(value))
        if len(text) > XLSX_CHARACTERS:
            raise self._too_large(f"a cell holds at most {XLSX_CHARACTERS:,} characters")
        return text

    def write_rows(self, file: Path, header: list[str], rows: Iterator[list[Any]]) -> None:
        import openpyxl
        from openpyxl.cell import WriteOnlyCell

        def cell(value: Any) -> Any:
            if _fits_a_cell(value):
                return value
            text = WriteOnlyCell(sheet, self._text(value))
            # openpyxl takes text that starts with = for a formula, and #N/A for an error.
            text.data_type = "s"
            return text

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet("predictions")
        for row in chain([header], rows):
            sheet.append(list(map(cell, row)))
        book.save(file)


def _fits_a_cell(value: Any) -> bool:
    """As what it is, and not as text."""
    if isinstance(value, int | float):
        return abs(value) < XLSX_NUMBERS and not math.isnan(value)
    if isinstance(value, datetime | time):
        return value.tzinfo is None
    return value is None or isinstance(value, date | timedelta)


class Parquet(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # None for a column whose values have no one type. It is written as text.
        self._types: dict[Key, pa.DataType | None] = {}

    def survey(self, part: Part, cuts_any: Callable[[list[Record]], bool]) -> None:
        super().survey(part, cuts_any)
        rows = list(map(_cells, part.given))
        for key in self.columns:
            if (earlier := self._types.get(key, pa.null())) is not None:
                self._types[key] = _common_type(earlier, [row.get(key) for row in rows])

    def write_rows(self, file: Path, header: list[str], rows: Iterator[list[Any]]) -> None:
        types, first = [self._types[key] for key in self.columns], next(rows)
        # A list may be empty in every row so far, which would not show its type.
        types += [
            None if isinstance(v, list | dict) else pa.scalar(v).type for v in first[len(types) :]
        ]
        schema = pa.schema(
            zip(map(whole_text, header), (t or pa.string() for t in types), strict=True)
        )
        with pq.ParquetWriter(file, schema) as writer:
            rows = chain([first], rows)
            while group := list(islice(rows, PARQUET_GROUP_ROWS)):
                arrays = map(_array, zip(*group, strict=True), types)
                writer.write_table(pa.Table.from_arrays(list(arrays), schema=schema))


def _common_type(earlier: pa.DataType, values: list[Any]) -> pa.DataType | None:
    try:
        both = [pa.schema({"": own}) for own in (earlier, pa.array(values).type)]
        found = pa.unify_schemas(both, promote_options="permissive").types[0]
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    # Parquet cannot hold an object without keys.
    return None if "struct<>" in str(found) else found


def _array(values: Iterable[Any], kind: pa.DataType | None) -> pa.Array:
    if kind is None:
        return pa.array([None if own is None else _as_text(own) for own in values], pa.string())
    return pa.array(list(values), kind)


BY_SUFFIX: dict[str, type[Output]] = {
    **{".json": JsonList, ".csv": Delimited, ".tsv": Delimited},
    **{".xlsx": Workbook, ".parquet": Parquet},
}


def output_for(path: Path) -> Output:
    """A suffix that names no format gets JSON Lines."""
    suffix = path.suffix.lower()
    if suffix in spreadsheets.SUFFIXES and suffix not in (*BY_SUFFIX, ".txt"):
        raise InputError(f"{path}: {suffix} is not written. Use .jsonl, {', '.join(BY_SUFFIX)}.")
    return BY_SUFFIX.get(suffix, JsonLines)(path)
