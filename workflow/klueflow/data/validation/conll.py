"""CoNLL columns: a word a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from pathlib import Path

from klueflow.base.hangul import compose_hangul
from klueflow.base.user_files import check_row_count, read_user_text
from klueflow.data.validation.official_formats import Block

SUFFIXES = (".conll", ".conllu", ".conllx", ".bio", ".iob")
ABOUT = re.compile(r"#\s*(\w+)(?: id)?\s*=(.*)")
# Multiword tokens (1-2) and empty nodes (1.1) of CoNLL-U are not part of the basic tree.
NOT_A_WORD = re.compile(r"\d+[-.]\d+")
CONLLU_WIDTH = 10
LAST_COLUMN_NAMES = {
    "tag",
    "tags",
    "label",
    "ner",
    "ne_tag",
    "pred",
    "prediction",
    "deprel",
    "태그",
}


def conll_blocks(path: Path, encoding: str) -> Iterator[Block]:
    """A block's header is its text, where a comment gives it. Tabs or spaces part the cells."""
    text = compose_hangul(read_user_text(path, encoding))
    check_row_count(path, text.count("\n"))
    has_tabs, block, is_first = "\t" in text, Block(None, ""), True
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if not (bare := line.rstrip()) or bare.startswith("-DOCSTART-"):
            if block.rows or block.id:
                yield block
            block = Block(None, "")
        elif bare[0] == "#" and _is_comment(bare, has_tabs):
            if block.rows:
                yield block
                block = Block(None, "")
            _take_comment(bare, block)
        else:
            cells = bare.split("\t") if has_tabs else bare.split()
            is_header, is_first = is_first and cells[-1].lower() in LAST_COLUMN_NAMES, False
            if is_header:
                continue
            if cells[0].isalnum() or not (
                len(cells) == CONLLU_WIDTH and NOT_A_WORD.fullmatch(cells[0])
            ):
                block.line = block.line or number
                block.rows.append(cells)


def _is_comment(line: str, has_tabs: bool) -> bool:
    """`#` can be a word too."""
    return line.startswith("## ") or ("\t" not in line if has_tabs else bool(ABOUT.match(line)))


def _take_comment(line: str, block: Block) -> None:
    name, tab, _ = line[3:].partition("\t")
    if line.startswith("## ") and tab and " " not in name.strip():
        block.id = name.strip()
    elif (about := ABOUT.match(line)) and about[1] in ("sent_id", "id", "guid"):
        block.id = about[2].strip()
    elif about and about[1] == "text":
        block.header = about[2].strip()


def unequal_width(block: Block) -> list[str]:
    if len(set(map(len, block.rows))) < 2:
        return []
    width = len(block.rows[0])
    odd = (n for n, cells in enumerate(block.rows) if len(cells) != width)
    return [
        f"word {n + 1} of the sentence at line {block.line} has {len(block.rows[n])} cells, "
        f"and the first has {width}"
        for n in odd
    ][:1]


def is_official_layout(path: Path, encoding: str) -> bool:
    return read_user_text(path, encoding).lstrip().startswith("## ")
