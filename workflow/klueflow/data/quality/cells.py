"""The cells of a corpus in CSV or TSV, which need have no header, one row at a time."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.data.spreadsheets.delimited import delimiters_for, rows_in
from klueflow.data.spreadsheets.layout import HEADER_WITHIN_ROWS

# Reads the file from its start.
Lines = Callable[[], Iterator[str]]
ADVICE = "Correct it, or name the file *.txt to make each line a document."
# The share of rows that another delimiter than the suffix's own has to split alike.
EVEN_SHARE = 0.6


def table_cells(path: Path, lines: Lines) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and texts. Where a row can be read in two ways, it has the texts of both.

    That overstates nothing, since each is in the corpus word for word.
    """
    delimiters = delimiters_for(path.name.lower().removesuffix(".gz"))
    delimiter, width = _shape(lines, delimiters)
    if delimiter == "\t" and not _quotes_its_cells(path, lines):
        yield from ((number, tab_cells(line)) for number, line in enumerate(lines(), 1))
        return
    for number, typed, cells in _rows(path, lines, delimiter):
        if len(cells) > width:
            # A text holds the delimiter, and has no quotes around it.
            pieces, span = typed.split(delimiter), len(cells) - width + 1
            joined = [delimiter.join(pieces[start : start + span]) for start in range(width)]
            cells = [*(cells if width > 1 else ()), *joined, typed]
        elif delimiter != delimiters[0] or (f"{delimiter} " in typed and '"' not in typed):
            # It may be one text, in a file whose texts all have as many commas.
            cells = [*cells, typed]
        yield number, list(dict.fromkeys(cells))


def tab_cells(line: str) -> list[str]:
    """Quotes around a cell may be part of it or not, so it is given both ways."""
    cells = [cell.strip() for cell in line.split("\t")]
    wrapped = (cell for cell in cells if len(cell) > 2 and cell[0] == cell[-1] == '"')
    return [*cells, *(cell[1:-1].replace('""', '"') for cell in wrapped)]


def _shape(lines: Lines, delimiters: str) -> tuple[str, int]:
    """The delimiter that gives most of the first rows one number of cells, and that number."""
    top = [line for line in islice(lines(), HEADER_WITHIN_ROWS) if line.strip()]
    shapes = []
    for delimiter in delimiters:
        widths = Counter(map(len, csv.reader(top, delimiter=delimiter, skipinitialspace=True)))
        width = min(widths, key=lambda width: (-widths[width], width), default=1)
        share = widths[width] / max(widths.total(), 1)
        if width > 1 and (delimiter == delimiters[0] or share >= EVEN_SHARE):
            # Prose has commas and semicolons, and seldom a tab.
            shapes.append((delimiter == "\t", share, width, delimiter))
    *_, width, delimiter = max(shapes, default=(False, 0, 1, delimiters[0]))
    return delimiter, width


def _rows(path: Path, lines: Lines, delimiter: str) -> Iterator[tuple[int, str, list[str]]]:
    """With each row as it was typed."""
    typed: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines():
            typed.append(line)
            yield line

    for number, cells in rows_in(path, noted(), delimiter, True, 0, ADVICE):
        yield number, "".join(typed).strip("\n"), cells
        typed.clear()


def _quotes_its_cells(path: Path, lines: Lines) -> bool:
    """Whether a TSV shows that it does: some cell needs its quotes, and no quote is bare."""
    needed = False
    try:
        for _, typed, cells in _rows(path, lines, "\t"):
            for cell in cells if '"' in typed else ():
                if any(mark in cell for mark in '"\t\n'):
                    if '"{}"'.format(cell.replace('"', '""')) not in typed:
                        return False
                    needed = True
    except InputError:
        return False
    return needed
