"""A JSON Lines, CSV or TSV file, read one record at a time and written back as it was typed."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from klueflow.base.errors import InputError, name_some
from klueflow.base.files import Record
from klueflow.base.names import folded
from klueflow.base.user_files import parse_json, text_lines, user_lines
from klueflow.base.whole_files import replacing
from klueflow.data import spreadsheets
from klueflow.data.spreadsheets.delimited import (
    find_header,
    non_data_finder,
    rows_in,
    tabs_are_quoted,
    too_many_cells,
)
from klueflow.data.spreadsheets.escaping import as_text
from klueflow.data.spreadsheets.layout import HEADER_WITHIN_ROWS, Columns

DELIMITER_OF = {".csv": ",", ".tsv": "\t"}
BOM = "\ufeff"


@dataclass(frozen=True)
class Item:
    line: int
    fields: Record
    # As in the file, without its line ending; and in a table, its number of cells.
    typed: str
    cells: int = 0

    def has(self, name: str) -> bool:
        return name in self.fields or folded(name) in _by_folded_name(tuple(self.fields))

    def get(self, name: str) -> Any:
        if name not in self.fields:
            name = _by_folded_name(tuple(self.fields)).get(folded(name), name)
        return self.fields.get(name)


@lru_cache(maxsize=256)
def _by_folded_name(keys: tuple[str, ...]) -> dict[str, str]:
    return {folded(key): key for key in keys}


Write = Callable[[Item, Record], None]


def open_records(
    path: Path, required: Sequence[str], encoding: str = "utf-8", quoted: bool | None = None
) -> "Records":
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    kind = Table if _is_table(path) else Records
    return kind(path, required, encoding, quoted)


def _is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in spreadsheets.SUFFIXES and suffix not in (*DELIMITER_OF, ".txt"):
        raise InputError(f"{path}: {suffix} is not read or written here. Use CSV or JSON Lines.")
    return suffix in spreadsheets.SUFFIXES


class Records:
    """JSON Lines."""

    def __init__(
        self, path: Path, required: Sequence[str], encoding: str, quoted: bool | None
    ) -> None:
        self.path, self.required, self.encoding, self.quoted = path, required, encoding, quoted

    def __iter__(self) -> Iterator[Item]:
        advice = " Expected one JSON object per line."
        for number, line in enumerate(user_lines(self.path, self.encoding), 1):
            if not (typed := line.removeprefix(BOM).strip()):
                continue
            if not isinstance(fields := parse_json(typed, self.path, number, advice), dict):
                raise InputError(f"{self.path}, line {number}: expected one JSON object per line")
            item = Item(number, fields, typed)
            for name in (name for name in self.required if not item.has(name)):
                raise InputError(
                    f"{self.path}, line {number}: has no field {name!r}, only "
                    f"{name_some(list(map(repr, fields)), 10) or 'none'}"
                )
            yield item

    def require_somewhere(self, names: Sequence[str]) -> None:
        for name in (name for name in names if not any(item.has(name) for item in self)):
            raise InputError(f"{self.path}: no record has the field {name!r}")

    def written_as(self, target: Path) -> tuple[str, bool | None]:
        """The encoding and quoting that `writer` gives the target."""
        return "utf-8", True

    @contextmanager
    def writer(self, target: Path, added: Sequence[str] = ()) -> Iterator[Write]:
        """The target's suffix says its format. `added` fields go last, and replace older ones."""
        if _is_table(target):
            with self._table_writer(target, added) as write:
                yield write
            return
        with replacing(target) as stream:

            def write_line(item: Item, extra: Record) -> None:
                if item.cells or not item.fields.keys().isdisjoint(extra):
                    text = json.dumps(item.fields | extra, ensure_ascii=False)
                else:
                    # Spliced, so that 1.10 and 1e400 stay as they were typed.
                    text = f"{item.typed[:-1]}, {json.dumps(extra)[1:]}" if extra else item.typed
                stream.write(text + "\n")

            yield write_line

    @contextmanager
    def _table_writer(self, target: Path, added: Sequence[str]) -> Iterator[Write]:
        names = [*({key: None for item in self for key in item.fields} | dict.fromkeys(added))]
        # Excel needs the BOM to read UTF-8.
        with replacing(target, "utf-8-sig") as stream:
            table = csv.writer(stream, delimiter=DELIMITER_OF.get(target.suffix.lower(), "\t"))
            table.writerow(map(as_text, names))
            yield lambda item, extra: table.writerow(
                self._cell((item.fields | extra).get(name)) for name in names
            )

    def _cell(self, value: Any) -> str:
        if isinstance(value, str):
            return as_text(value)
        return "" if value is None else json.dumps(value, ensure_ascii=False)


class Table(Records):
    def __init__(
        self, path: Path, required: Sequence[str], encoding: str, quoted: bool | None
    ) -> None:
        super().__init__(path, required, encoding, quoted)
        top = list(islice(user_lines(path, encoding), HEADER_WITHIN_ROWS))
        columns = Columns({name: (name,) for name in required}, required)
        bare = [line.removeprefix(BOM) for line in top]
        above, self.delimiter, header = find_header(path, bare, columns)
        self.top, self.width = top[: above + 1], len(header)
        self.is_not_data = non_data_finder(path, bare[:above], header)
        self.names = [name.strip() or f"column {n}" for n, name in enumerate(header, 1)]
        self.named = max(n for n, name in enumerate(header, 1) if name.strip())
        Columns({name: (name,) for name in self.names}, ()).positions(path, self.names)
        if quoted is None:
            table = islice(text_lines(path, encoding), above, None)
            self.quoted = self.delimiter != "\t" or tabs_are_quoted(path, table, above)

    def __iter__(self) -> Iterator[Item]:
        typed: list[str] = []

        def lines() -> Iterator[str]:
            for line in islice(user_lines(self.path, self.encoding), len(self.top), None):
                typed.append(line)
                yield line

        rows = rows_in(self.path, lines(), self.delimiter, bool(self.quoted), len(self.top))
        for line, cells in rows:
            text = "".join(typed).rstrip("\r\n")
            typed.clear()
            if any(cell.strip() for cell in cells[self.named :]):
                raise InputError(f"{self.path}: {too_many_cells(line, self.named, self.delimiter)}")
            if any(cell.strip() for cell in cells) and not self.is_not_data(line, cells):
                # Empty cells past the header would push the added ones out of their columns.
                text = text.rsplit(self.delimiter, max(len(cells) - self.width, 0))[0]
                fields = dict(
                    zip(self.names[: self.named], cells + [""] * self.named, strict=False)
                )
                yield Item(line, fields, text, min(len(cells), self.width))

    def written_as(self, target: Path) -> tuple[str, bool | None]:
        return (self.encoding, self.quoted) if self._is_like(target) else super().written_as(target)

    def _is_like(self, target: Path) -> bool:
        return target.suffix.lower() == self.path.suffix.lower()

    @contextmanager
    def _table_writer(self, target: Path, added: Sequence[str]) -> Iterator[Write]:
        if not self._is_like(target):
            with super()._table_writer(target, added) as write:
                yield write
            return
        header = self.top[-1].rstrip("\r\n")
        ending = self.top[-1][len(header) :] or "\n"
        new = [name for name in added if name not in self.names]

        def joined(cells: Iterable[object]) -> str:
            if not self.quoted:
                return self.delimiter.join(map(str, cells))
            csv.writer(line := io.StringIO(newline=""), delimiter=self.delimiter).writerow(cells)
            return line.getvalue().removesuffix("\r\n")

        def ended(typed: str, cells: int, extra: Sequence[object]) -> str:
            gap = self.delimiter * (self.width - cells + 1)
            return typed + (gap + joined(extra) if extra else "") + ending

        def write_row(item: Item, extra: Record) -> None:
            typed, cells = item.typed, item.cells
            if len(new) < len(added):
                typed = joined(extra.get(name, cell) for name, cell in item.fields.items())
                cells = len(item.fields)
            stream.write(ended(typed, cells, [extra[name] for name in new]))

        with replacing(target, self.encoding) as stream:
            stream.writelines([*self.top[:-1], ended(header, self.width, new)])
            yield write_row

    def _cell(self, value: Any) -> str:
        """A cell of a table has been through a spreadsheet already."""
        return value if isinstance(value, str) else super()._cell(value)
