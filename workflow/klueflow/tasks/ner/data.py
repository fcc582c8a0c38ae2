"""The character rows are the data. The header's inline markup can be ambiguous."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from klueflow.files import Record
from klueflow.tasks.ner.spec import ENTITY_TYPES, TAGS
from klueflow.validation.contract import STRINGS, Column, DataContract, Text
from klueflow.validation.official_formats import tsv_blocks

MARKUP = re.compile(rf"<(.+?):(?:{'|'.join(ENTITY_TYPES)})>")
CONJOINING_JAMO = re.compile("[\u1100-\u11ff]")


def to_row(name: str | None, header: str, characters: list[str], tags: list[str]) -> Record:
    faults = [
        f"character {number} is {cell!r}, not one character"
        for number, cell in enumerate(characters, 1)
        if len(cell) != 1
    ]
    return {
        "id": name,
        "header": header,
        "text": "".join(characters),
        "tags": tags,
        "faults": faults,
    }


def read(path: Path) -> Iterator[Record]:
    for block in tsv_blocks(path, width=2):
        characters, tags = [c for c, _ in block.rows], [tag.strip() for _, tag in block.rows]
        row = to_row(block.id, block.header, characters, tags)
        row["faults"] += block.faults
        yield row


def tag_count(row: Record) -> str | None:
    if len(row["tags"]) == len(row["text"]):
        return None
    return f"{len(row['text'])} characters have {len(row['tags'])} tags"


def broken_sequence(row: Record) -> str | None:
    for number, (previous, tag) in enumerate(
        zip(["O", *row["tags"]], row["tags"], strict=False), 1
    ):
        if tag.startswith("I-") and previous[2:] != tag[2:]:
            return f"character {number} is tagged {tag} after {previous}: an entity starts with B-"
    return None


def starts_with_space(row: Record) -> str | None:
    pairs = zip(row["text"], row["tags"], strict=True)
    if any(character == " " and tag.startswith("B-") for character, tag in pairs):
        return "an entity starts with a space, so the official metric cannot see it"
    return None


def header_disagrees(row: Record) -> str | None:
    if MARKUP.sub(r"\1", row["header"]).strip() == row["text"].strip():
        return None
    return "the header's markup is ambiguous or differs from the character rows, which are used"


def has_conjoining_jamo(row: Record) -> str | None:
    found = CONJOINING_JAMO.search(row["text"])
    return f"has the conjoining jamo U+{ord(found[0]):04X}" if found else None


CONTRACT = DataContract(
    read=read,
    from_hub=lambda r, name: [to_row(name, r["sentence"], r["tokens"], r["ner_tags"])],
    columns={"text": Column(Text), "tags": Column(list[Literal[TAGS]], STRINGS)},  # type: ignore[valid-type]
    inputs=["text"],
    length=lambda row: len(row["text"]),
    max_length=500,
    labels_of=lambda row: [tag[2:] for tag in row["tags"] if tag.startswith("B-")],
    labels=ENTITY_TYPES,
    errors=[tag_count, broken_sequence],
    warnings=[starts_with_space, header_disagrees, has_conjoining_jamo],
)
