from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from klueflow.files import Record
from klueflow.tasks.dp.spec import LABELS, POS_TAGS, is_tree
from klueflow.validation.contract import INTEGERS, STRINGS, Column, DataContract, Text
from klueflow.validation.official_formats import tsv_blocks

# Our column for each of the file's, in the file's order, by its name on the Hub.
WORD_COLUMNS = {
    "index": "numbers",
    "word_form": "words",
    "lemma": "lemmas",
    "pos": "pos",
    "head": "heads",
    "deprel": "labels",
}
# The others are too rare to expect in every split.
COMMON_LABELS = LABELS[:14]


def read(path: Path) -> Iterator[Record]:
    for block in tsv_blocks(path, width=len(WORD_COLUMNS)):
        row: Record = {"id": block.id, "sentence": block.header, "faults": block.faults}
        for index, name in enumerate(WORD_COLUMNS.values()):
            row[name] = [cells[index].strip() for cells in block.rows]
        for name in ("numbers", "heads"):
            row[name] = [int(cell) if cell.isdecimal() else cell for cell in row[name]]
        yield row


def from_hub(record: Record, name: str) -> list[Record]:
    columns = {ours: record[theirs] for theirs, ours in WORD_COLUMNS.items()}
    return [{"id": name, "sentence": record["sentence"], **columns}]


def not_a_tree(row: Record) -> str | None:
    words, heads = len(row["words"]), row["heads"]
    if not words:
        return "the sentence has no word rows"
    if any(len(row[name]) != words for name in WORD_COLUMNS.values()):
        return "the word columns differ in length"
    if row["numbers"] != list(range(1, words + 1)):
        return f"the words are numbered {row['numbers']}, not 1 to {words}"
    if outside := [head for head in heads if not 0 <= head <= words]:
        return f"head {outside[0]} is outside the sentence's {words} words"
    if heads.count(0) != 1:
        return f"{heads.count(0)} words have head 0, but a tree has one root"
    return None if is_tree(heads) else "the heads form a cycle"


def header_disagrees(row: Record) -> str | None:
    in_header = row["sentence"].split()
    if in_header == row["words"]:
        return None
    odd = [word for word in row["words"] if word not in in_header]
    return f"the words differ from the header sentence: {' '.join(odd) or 'in number or order'}"


def lemma_count(row: Record) -> str | None:
    for word, lemmas, tags in zip(row["words"], row["lemmas"], row["pos"], strict=True):
        if len(lemmas.split()) != len(tags.split("+")):
            return f"{word!r} has the lemmas {lemmas!r} but the POS tags {tags!r}"
    return None


def unknown_pos(row: Record) -> str | None:
    unknown = sorted({tag for tags in row["pos"] for tag in tags.split("+")} - set(POS_TAGS))
    return f"unknown POS tag {', '.join(map(repr, unknown))}" if unknown else None


CONTRACT = DataContract(
    read=read,
    from_hub=from_hub,
    columns={
        "sentence": Column(Text),
        "words": Column(list[Text], STRINGS),
        "lemmas": Column(list[str], STRINGS),
        "pos": Column(list[str], STRINGS),
        "heads": Column(list[int], INTEGERS),
        "labels": Column(list[Literal[LABELS]], STRINGS),  # type: ignore[valid-type]
    },
    inputs=["words"],
    length=lambda row: len(row["sentence"]),
    max_length=500,
    labels_of=lambda row: row["labels"],
    labels=COMMON_LABELS,
    errors=[not_a_tree],
    warnings=[header_disagrees, lemma_count, unknown_pos],
)
