"""JSON Lines of notes or predictions, in which each object has an id of its own."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.user_files import read_json_lines
from klueflow.tasks.facts.triples import as_text

# A file, or its objects.
Source = Path | str | Iterable[Record]


def source_name(source: Source, what: str) -> str:
    return str(source) if isinstance(source, Path | str) else what


def identified(source: Source, encoding: str, what: str) -> Iterator[tuple[str, str, Record]]:
    """Each object's place for messages, its id, and itself with lower-case keys."""
    lines: Iterable[tuple[int, Any]] = (
        read_json_lines(Path(source), encoding)
        if isinstance(source, Path | str)
        else enumerate(source, 1)
    )
    seen: dict[str, int] = {}
    for number, line in lines:
        where = f"{source_name(source, what)}, line {number}"
        if not isinstance(line, dict):
            raise InputError(f"{where}: expected one JSON object per line")
        line = {key.strip().lower(): value for key, value in line.items()} | line
        if not (name := as_text(line.get("id"))):
            raise InputError(f"{where}: has no id")
        if (first := seen.setdefault(name, number)) != number:
            raise InputError(f"{where}: the id {name!r} is on line {first} too")
        yield where, name, line
    if not seen:
        raise InputError(f"{source_name(source, what)}: is empty")
