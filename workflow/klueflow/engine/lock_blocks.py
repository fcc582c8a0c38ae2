"""dvc.lock, one stage's text at a time. DVC's YAML library takes seconds over a large one."""

import re
from collections.abc import Mapping

from dvc.utils.serialize import dumps_yaml, parse_yaml

from klueflow.base.files import Record
from klueflow.record.lock_text import parse_lock

HEAD = "schema: '2.0'\nstages:\n"
COUNTS = ("size", "nfiles")
PLAIN_KEYS = {"path", "hash", "md5", *COUNTS}


class LockBlocks:
    def __init__(self, content: bytes) -> None:
        as_text, text = parse_lock(content), content.decode(errors="replace")
        start, *blocks = re.split(r"^(?=  [^\s:#])", text, flags=re.MULTILINE)
        # A file that someone laid out otherwise, or that has aliases, is taken whole.
        is_usual = start == HEAD and len(blocks) == len(as_text) and " &" not in text
        self._blocks = dict(zip(as_text, blocks, strict=True)) if is_usual else {}
        # With their values typed, to be written again.
        self.entries: dict[str, Record] = {}
        if is_usual:
            self.entries = {name: self._typed(name, entry) for name, entry in as_text.items()}
        elif as_text:
            self.entries = parse_yaml(text, "dvc.lock")["stages"]

    def _typed(self, name: str, entry: Record) -> Record:
        lists = {key: value for key, value in entry.items() if key != "cmd"}
        if lists.keys() - {"deps", "outs"} or any(
            item.keys() - PLAIN_KEYS for items in lists.values() for item in items
        ):
            return dict(parse_yaml(self._blocks[name], "dvc.lock")[name])
        return entry | {
            key: [item | {own: int(item[own]) for own in COUNTS if own in item} for item in items]
            for key, items in lists.items()
        }

    def text_with(self, entries: Mapping[str, Record]) -> str:
        """Of a lock with just those entries."""
        return HEAD + "".join(
            self._blocks[name]
            if name in self._blocks and entry == self.entries[name]
            else dumps_yaml({"stages": {name: entry}}).removeprefix("stages:\n")
            for name, entry in entries.items()
        )
