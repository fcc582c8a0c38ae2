"""Keeps a spreadsheet from reading users' text as a formula, a number or a date."""

import re

# A leading apostrophe is escaped too, so that from_text undoes exactly what as_text did.
NOT_SAFE = re.compile(r"\s*[=+\-@']|[\d\s.,:/eE%+-]+$")


def as_text(cell: str) -> str:
    return f"'{cell}" if NOT_SAFE.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and NOT_SAFE.match(cell[1:]) else cell
