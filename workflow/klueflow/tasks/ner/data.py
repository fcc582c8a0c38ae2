"""The character rows are the data. The header's inline markup can be ambiguous."""

import re
from collections.abc import Iterator
from pathlib import Path

from klueflow.base.files import Record
from klueflow.base.user_files import FAULTS
from klueflow.data.validation.contract import STRINGS, Column, DataContract, Text
from klueflow.data.validation.official_formats import tsv_blocks
from klueflow.data.validation.spacing import SpacingErrors

MARKUP = re.compile(r"<(.{1,200}?):\w+>")
CONJOINING_JAMO = re.compile("[\u1100-\u11ff]")


def read_tsv(path: Path, encoding: str) -> Iterator[Record]:
    for block in tsv_blocks(path, encoding, width=2):
        yield {
            "id": block.id,
            "sentence": block.header,
            "tokens": [character for character, _ in block.rows],
            "tags": [tag.strip() for _, tag in block.rows],
            FAULTS: block.faults,
        }


def to_rows(record: Record) -> list[Record]:
    """The text comes whole, or as a list of characters."""
    text, faults = record["text"], []
    if isinstance(text, list):
        faults = [
            f"character {number} is {cell!r}, not one character: NER is tagged per character"
            for number, cell in enumerate(text, 1)
            if not isinstance(cell, str) or len(cell) != 1
        ]
        text = "".join(map(str, text))
    return [record | {"text": text, "faults": faults[:1]}]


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
    if not isinstance(header := row.get("sentence"), str):
        return None
    if MARKUP.sub(r"\1", header).strip() == row["text"].strip():
        return None
    return "the header's markup is ambiguous or differs from the character rows, which are used"


def has_conjoining_jamo(row: Record) -> str | None:
    found = CONJOINING_JAMO.search(row["text"])
    return f"has the conjoining jamo U+{ord(found[0]):04X}" if found else None


def respace(row: Record, errors: SpacingErrors) -> Record:
    text, tags = row["text"], row["tags"]
    starting_spaces = {i for i, tag in enumerate(tags) if text[i] == " " and tag.startswith("B-")}
    new = errors.apply(text, starting_spaces)
    # The character after a removed space overwrites that space's tag.
    moved = dict(zip(new.moved, tags, strict=True))

    def added_space(following: str) -> str:
        return following if following.startswith("I-") else "O"

    new_tags = [moved.get(i) or added_space(moved[i + 1]) for i in range(len(new.text))]
    return {"text": new.text, "tags": new_tags}


CONTRACT = DataContract(
    fields={"text": ("tokens",), "tags": ("ner_tags",)},
    readers={".tsv": read_tsv},
    to_rows=to_rows,
    columns={"text": Column(Text), "tags": Column(list[str], STRINGS)},
    inputs=["text"],
    targets=["tags"],
    label_column="tags",
    length=lambda row: len(row["text"]),
    max_length=500,
    classes_of=lambda row: [tag[2:] for tag in row["tags"] if tag.startswith("B-")],
    errors=[tag_count, broken_sequence],
    warnings=[starts_with_space, header_disagrees, has_conjoining_jamo],
    passages=lambda row: [row["text"]],
    respace=respace,
)
