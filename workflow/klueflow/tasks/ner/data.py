"""The character rows are the data. The header's inline markup can be ambiguous."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import compress, pairwise, starmap
from pathlib import Path

from klueflow.base.files import Record
from klueflow.base.user_files import FAULTS
from klueflow.data.validation import conll
from klueflow.data.validation.conll import is_official_layout
from klueflow.data.validation.contract import STRINGS, Column, DataContract, Text
from klueflow.data.validation.official_formats import tsv_blocks
from klueflow.data.validation.spacing import SpacingErrors
from klueflow.data.validation.tagged_words import (
    MisfitError,
    character_tags,
    tagged_sentences,
    tagged_words,
)

MARKUP = re.compile(r"<(.{1,200}?):\w+>")
WORDS = ("tokens", "words", "morphemes")
IS_OFFICIAL = "klueflow.official"
CONJOINING_JAMO = re.compile("[\u1100-\u11ff]")


def read_tsv(path: Path, encoding: str) -> Iterator[Record]:
    """The official layout, or else CoNLL columns."""
    if not is_official_layout(path, encoding):
        yield from read_columns(path, encoding)
        return
    for block in tsv_blocks(path, encoding, width=2):
        yield {
            "id": block.id,
            "sentence": block.header,
            "text": [character for character, _ in block.rows],
            "tags": [tag.strip() for _, tag in block.rows],
            FAULTS: block.faults,
            IS_OFFICIAL: True,
        }


def read_columns(path: Path, encoding: str) -> Iterator[Record]:
    records = list(tagged_sentences(path, encoding))
    by_character = all(len(token) == 1 for record in records for token in record["tokens"])
    for record in records:
        yield record | {
            "text": record["text"] or ("" if by_character else " ").join(record["tokens"])
        }


def to_rows(record: Record) -> list[Record]:
    """The text comes whole, or as a list of characters or of words."""
    text, faults = record["text"], []
    if not isinstance(text, list):
        return [record]
    is_texts = all(isinstance(cell, str) for cell in text)
    if (
        is_texts
        and not record.get(IS_OFFICIAL)
        and " " not in text
        and len("".join(text)) > len(text)
    ):
        return [record | {"text": " ".join(text), "tokens": text}]
    if not is_texts or set(map(len, text)) - {1}:
        faults = [
            f"character {number} is {cell!r}, not one character: this text is tagged per character"
            for number, cell in enumerate(text, 1)
            if not isinstance(cell, str) or len(cell) != 1
        ]
    return [record | {"text": "".join(map(str, text)), "tokens": None, "faults": faults[:1]}]


def by_character(row: Record) -> Record:
    """Tags for words or morphemes are spread over their characters."""
    text, tags = row["text"], row["tags"]
    if not (words := tagged_words(text, row.get("tokens"), tags)):
        return row
    try:
        return row | {"tags": character_tags(text, words, tags)}
    except MisfitError as error:
        return row if len(tags) == len(text) else row | {"faults": [*row["faults"], str(error)]}


def tag_count(row: Record) -> str | None:
    if len(row["tags"]) == len(row["text"]):
        return None
    advice = "For tags by morpheme, give `tokens` too"
    return f"{len(row['text'])} characters have {len(row['tags'])} tags. {advice}"


@cache
def may_follow(previous: str, tag: str) -> bool:
    return not tag.startswith("I-") or previous[2:] == tag[2:]


def broken_sequence(row: Record) -> str | None:
    if all(starmap(may_follow, set(pairwise(["O", *row["tags"]])))):
        return None
    for number, (previous, tag) in enumerate(
        zip(["O", *row["tags"]], row["tags"], strict=False), 1
    ):
        if not may_follow(previous, tag):
            return f"character {number} is tagged {tag} after {previous}: an entity starts with B-"
    return None


def starts_with_space(row: Record) -> str | None:
    on_spaces = set(compress(row["tags"], map(" ".__eq__, row["text"])))
    if any(tag.startswith("B-") for tag in on_spaces):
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
    fields={"text": WORDS, "tokens": WORDS, "tags": ("ner_tags",)},
    readers={".tsv": read_tsv, **dict.fromkeys(conll.SUFFIXES, read_columns)},
    to_rows=to_rows,
    once_spelled=by_character,
    columns={"text": Column(Text), "tags": Column(list[str], STRINGS)},
    inputs=["text"],
    text_inputs=["text"],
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
