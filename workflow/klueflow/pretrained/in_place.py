"""A pretrained model that is run where it lies: in a folder, or in the Hub's download cache."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.files import Record, value_sha256
from klueflow.data.local import fingerprint
from klueflow.pretrained.files import CHAT_FILES, TOKENIZER_FILES, WEIGHT_FILES, locate


@dataclass(frozen=True)
class ModelFiles:
    # A Hub id with its commit, or a folder with None.
    source: str
    revision: str | None
    folder: Path
    weight_names: list[str]
    tokenizer_names: list[str]

    @classmethod
    def find(cls, source: str, revision: str | None = None, chat: bool = False) -> "ModelFiles":
        """A branch or tag is resolved to the commit that it has now."""
        is_local = Path(source).is_dir()
        if is_local and revision:
            raise InputError(f"{source} is a folder, so it has no revision")
        if not is_local and (source.startswith((".", "/", "~")) or source.count("/") > 1):
            raise InputError(f"{source} is neither a folder nor a Hub id")
        wanted = {"source": source, "revision": None if is_local else revision or "main"}
        folder, weights = locate(wanted, WEIGHT_FILES, "weights")
        # The download cache names a snapshot by its commit.
        commit = wanted["revision"] = None if is_local else folder.name
        _, tokenizer = locate(wanted, TOKENIZER_FILES, "tokenizer")
        if chat:
            names = [name for (name,) in CHAT_FILES]
            locate(wanted, [["config.json", *names]], "configuration")
            tokenizer = sorted({*tokenizer, *(name for name in names if (folder / name).exists())})
        return cls(source, commit, folder, weights, tokenizer)

    @cached_property
    def described(self) -> Record:
        """The checkpoint and the tokenizer, as manifests record them."""
        parts = {"checkpoint": self.weight_names, "tokenizer": self.tokenizer_names}
        hashed = {part: fingerprint(self.folder, names) for part, names in parts.items()}
        origin = {"source": self.source, "revision": self.revision}
        return {
            part: origin | {"files": files, "hash": value_sha256(files)}
            for part, files in hashed.items()
        }

    @property
    def name(self) -> str:
        """Equal only for equal files, wherever a folder lies."""
        if self.revision:
            return f"{self.source}@{self.revision[:12]}"
        return f"local@{value_sha256([part['hash'] for part in self.described.values()])[:12]}"
