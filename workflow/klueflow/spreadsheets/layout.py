"""What CSV, TSV and xlsx share: a header somewhere near the top, and rows under it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from klueflow.errors import InputError, name_some
from klueflow.names import match_columns

HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True)
class Columns:
    """The fields to read, each with the names that its column may have."""

    names: Mapping[str, Sequence[str]]
    required: Collection[str]
    # Free text, which a workbook must not hold as a number; and numbers in any format.
    texts: Collection[str] = ()
    numbers: Collection[str] = ()

    def is_header(self, cells: Sequence[object]) -> bool:
        return match_columns(cells, self.names).keys() >= set(self.required)

    def no_header(self, path: Path, rows: Iterable[Sequence[object]]) -> InputError:
        def likeness(cells: Sequence[object]) -> tuple[int, bool]:
            return len(match_columns(cells, self.names)), sum(map(bool, cells)) > 1

        closest = max(rows, key=likeness, default=())
        found = match_columns(closest, self.names)
        missing = [self.names[field][0] for field in self.required if field not in found]
        cells = name_some([repr(str(cell)[:30]) for cell in closest if cell], 10) or "nothing"
        return InputError(
            f"{path}: no header in the first {HEADER_WITHIN_ROWS} rows has a column for "
            f"{', '.join(missing)}. The closest row holds {cells}. Rename or map the columns."
        )

    def positions(self, path: Path, header: Sequence[object]) -> dict[str, int]:
        found = match_columns(header, self.names)
        for first, *others in found.values():
            if others:
                raise InputError(f"{path}: the header has the column {header[first]!r} twice")
        return {field: places[0] for field, places in found.items()}
