"""xlsx workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.names import folded
from klueflow.spreadsheets.layout import HEADER_WITHIN_ROWS, Columns
from klueflow.user_files import FAULTS, LINE, check_row_count, check_size

PLAIN_FORMATS = ("General", "0", "@")


def read_workbook(path: Path, columns: Columns, sheet: str | None) -> list[Record]:
    try:
        with ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        # The warnings are about styles and other things that are not read.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            return list(_records(path, columns, *_find_table(path, book, columns, sheet)))
    except (BadZipFile, ZlibError, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(
            f"{path}: not readable as xlsx; it may be damaged or encrypted ({error})"
        ) from None


def _find_table(path: Path, book: Any, columns: Columns, name: str | None) -> tuple[Any, int]:
    """The sheet, and its header's row number."""
    sheets = [s for s in book.worksheets if name is None or folded(s.title) == folded(name)]
    if not sheets:
        raise InputError(f"{path}: has no sheet {name!r}, only {', '.join(book.sheetnames)}")
    seen, tables = [], []
    for sheet in sheets:
        # Some writers record a wrong size, which would cut the table.
        sheet.reset_dimensions()
        top = list(islice(sheet.iter_rows(values_only=True), HEADER_WITHIN_ROWS))
        seen += top
        tables += [(sheet, n) for n, cells in enumerate(top, 1) if columns.is_header(cells)][:1]
    if not tables:
        raise columns.no_header(path, seen)
    if len(tables) > 1:
        titles = ", ".join(sheet.title for sheet, _ in tables)
        raise InputError(f"{path}: the sheets {titles} all fit. Choose with `sheet` (--sheet).")
    return tables[0]


def _records(path: Path, columns: Columns, sheet: Any, header_row: int) -> Iterator[Record]:
    rows = sheet.iter_rows(min_row=header_row)
    positions = columns.positions(path, [cell.value for cell in next(rows)])
    for number, cells in enumerate(rows, header_row + 1):
        check_row_count(path, number)
        filled = {i: cell for i, cell in enumerate(cells) if _text(cell)}
        if filled:
            own = {field: filled[i] for field, i in positions.items() if i in filled}
            faults = [fault for f, cell in own.items() if (fault := _fault(columns, f, cell))]
            texts = {field: _text(cell) for field, cell in own.items()}
            yield dict.fromkeys(positions) | texts | {LINE: number, FAULTS: faults}


def _text(cell: Any) -> str:
    # Excel stores a carriage return as _x000D_.
    return "" if cell.value is None else unescape(str(cell.value)).replace("\r\n", "\n").strip()


def _fault(columns: Columns, field: str, cell: Any) -> str | None:
    if cell.data_type == "e":
        return f"cell {cell.coordinate} holds the formula error {cell.value}"
    if isinstance(cell.value, str) or (field in columns.numbers and cell.data_type == "n"):
        return None
    if field not in columns.texts and cell.number_format in PLAIN_FORMATS:
        return None
    return (
        f"cell {cell.coordinate} is stored as a number or date ({cell.value}), so what was typed "
        "may be lost, as with 001. Format the column as Text and enter it again."
    )
