"""The examples as the page holds them: packed, and unpacked only when someone looks.

Systems share their rows, and a prompt quotes its row, so each row's text is kept once.
"""

import base64
import gzip
import json
from collections import defaultdict
from typing import Any

from klueflow.base.files import Record
from klueflow.record import paths
from klueflow.record.evaluation import Evaluation

OF_THE_ROW = ("id", "texts", "marks", "gold")


class Packer:
    def __init__(self) -> None:
        # The page names a pack by its place here.
        self._places: dict[bytes, int] = {}
        # By task and set: each distinct row with its place, and the tests between two systems.
        self._rows: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        self._pairs: dict[tuple[str, str], dict[tuple[str, str], Record]] = defaultdict(dict)
        self._groups_read: set[tuple[str, str]] = set()

    def _pack(self, text: str) -> int:
        packed = gzip.compress(text.encode(errors="backslashreplace"), 6, mtime=0)
        return self._places.setdefault(packed, len(self._places))

    def add(self, evaluation: Evaluation, split: str) -> Record:
        """The places of one system's own packs. It has none for a private set."""
        (task, model, _), folder = evaluation.pair, paths.examples(evaluation.group)

        def read(name: str) -> Any:
            packed = evaluation.documents.read(f"{folder}/{name}.json.gz")
            return packed and json.loads(gzip.decompress(packed))

        if (folder, split) not in self._groups_read:
            self._groups_read.add((folder, split))
            pairs = read(f"{split}.differences") or ()
            self._pairs[task, split] |= {(own["a"], own["b"]): own for own in pairs}
        if not (content := read(f"{model}@{split}")):
            return {}
        rows, exchanges = self._rows[task, split], content.pop("exchanges")
        for example in content["examples"]:
            if exchanges:
                example["reply"] = exchanges["replies"][example["id"]]
                opening, rest = exchanges["prompts"][example["id"]]
                example["asked"] = [opening, *_with_references(rest, example["texts"])]
            row = _text({key: example.pop(key, None) for key in OF_THE_ROW})
            example["row"] = rows.setdefault(row, len(rows))
        content["openings"] = exchanges.get("openings")
        packs = {"slices": content.pop("slices"), "answers": content}
        return {name: self._pack(_text(own)) for name, own in packs.items()}

    def shared(self, task: str, split: str) -> Record:
        """The places of what a set's systems share, once all of them are added."""
        return {
            "rows": self._pack(f"[{','.join(self._rows[task, split])}]"),
            "pairs": self._pack(_text([*self._pairs[task, split].values()])),
        }

    def packs(self) -> list[str]:
        return [base64.b64encode(packed).decode() for packed in self._places]


def _with_references(prompt: str, texts: list[str]) -> list[str | int]:
    """In pieces, with the number of one of the row's texts in place of that text."""
    pieces: list[str | int] = [prompt]
    for number, text in enumerate(texts):
        for place, piece in enumerate(pieces):
            if text and isinstance(piece, str) and text in piece:
                before, _, after = piece.partition(text)
                pieces[place : place + 1] = before, number, after
                break
    return pieces


def _text(content: object) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))
