"""Tables as people keep them: CSV, TSV and xlsx."""

from collections.abc import Iterable
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.data.spreadsheets.delimited import read_delimited
from klueflow.data.spreadsheets.layout import Columns

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers", ".cell")


def read_spreadsheet(
    path: Path,
    columns: Columns,
    encoding: str = "utf-8",
    sheet: str | None = None,
    quoted: bool | None = None,
) -> Iterable[Record]:
    """A record for each row that is not blank: its fields as text or None, LINE and FAULTS."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from klueflow.data.spreadsheets.workbook import read_workbook

        return read_workbook(path, columns, sheet)
    if suffix not in (".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: {suffix} files are not read. Save it as xlsx or CSV.")
    return read_delimited(path, columns, encoding, quoted)


def number_in(cell: object) -> object:
    """A cell as a number, with a decimal point or comma. Anything else is left to be named."""
    try:
        return float(cell.replace(",", ".")) if isinstance(cell, str) and "_" not in cell else cell
    except ValueError:
        return cell
