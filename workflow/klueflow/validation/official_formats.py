"""The two shapes of KLUE's files: JSON lists, and tab-separated blocks under `## ` headers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.user_files import read_user_json, read_user_text


def objects(value: Any, where: object) -> list[Record]:
    if not isinstance(value, list):
        raise InputError(f"{where}: expected a list of objects, as in the official files")
    for number, item in enumerate(value, 1):
        if not isinstance(item, dict):
            raise InputError(f"{where}: item {number} is not an object")
    return value


def json_records(path: Path) -> list[Record]:
    return objects(read_user_json(path), path)


@dataclass
class Block:
    id: str | None
    header: str
    rows: list[list[str]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def tsv_blocks(path: Path, width: int) -> Iterator[Block]:
    """Quotes and `#` are data. Only `## ` starts a comment, and the last one is the header."""
    block = Block(None, "")
    for number, line in enumerate([*read_user_text(path).split("\n"), ""], 1):
        is_comment = line.startswith("## ")
        if is_comment or not line.strip():
            # A header is kept without rows, so that a lost sentence is reported.
            if block.rows or block.faults or (block.id and not is_comment):
                yield block
            name, tab, header = line[3:].partition("\t")
            is_header = is_comment and tab and " " not in name.strip()
            block = Block(name.strip(), header) if is_header else Block(None, "")
        elif len(cells := line.split("\t")) == width:
            block.rows.append(cells)
        else:
            block.faults.append(f"line {number} has {len(cells)} tab-separated cells, not {width}")
