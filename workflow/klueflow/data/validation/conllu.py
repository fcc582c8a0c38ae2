"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterator
from pathlib import Path

from klueflow.base.user_files import read_user_text
from klueflow.data.validation.official_formats import Block

WIDTH = 10
SENTENCE_ID = re.compile(r"#\s*sent_id\s*=(.*)")
# Multiword tokens (1-2) and empty nodes (1.1) are not part of the basic tree.
NOT_A_WORD = re.compile(r"\d+[-.]\d+")


def conllu_sentences(path: Path, encoding: str) -> Iterator[Block]:
    block = Block(None, "")
    for number, line in enumerate([*read_user_text(path, encoding).split("\n"), ""], 1):
        cells = line.rstrip().split("\t")
        if not line.strip():
            if block.rows or block.faults or block.id:
                yield block
            block = Block(None, "")
        elif named := SENTENCE_ID.match(line):
            block.id = named[1].strip()
        elif line.startswith("#") or NOT_A_WORD.fullmatch(cells[0]):
            continue
        elif len(cells) == WIDTH:
            block.rows.append(cells)
        else:
            block.faults.append(f"line {number} has {len(cells)} tab-separated cells, not {WIDTH}")
