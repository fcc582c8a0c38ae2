"""Finished trials, kept by the hash of all that shaped them, so that none is trained twice.

A trial keeps its head's outputs for the held-out rows, and not its weights.
"""

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from klueflow.base.files import FORMAT_VERSION, Record, check_format, file_sha256


@dataclass(frozen=True)
class Finished:
    facts: Record
    # One for each held-out row. Empty if the training diverged.
    outputs: list[Record]

    def as_bytes(self) -> bytes:
        arrays, others = dict[str, np.ndarray](), []
        for row, output in enumerate(self.outputs):
            own = {k: v for k, v in output.items() if isinstance(v, np.ndarray | np.generic)}
            arrays |= {f"{row}/{name}": np.array(value, order="C") for name, value in own.items()}
            others.append({name: value for name, value in output.items() if name not in own})
        about = {"format": FORMAT_VERSION, "facts": self.facts, "outputs": others}
        # Under one key, since several would be written in any order.
        return bytes(save(arrays, {"klueflow": json.dumps(about, sort_keys=True)}))

    @classmethod
    def read(cls, path: Path) -> "Finished":
        with safe_open(path, "np") as stored:
            about = json.loads(stored.metadata()["klueflow"])
            check_format(path, about["format"])
            for key in stored.keys():  # noqa: SIM118
                row, _, name = key.partition("/")
                about["outputs"][int(row)][name] = stored.get_tensor(key)[()]
        return cls(about["facts"], about["outputs"])


class TrialStore:
    def __init__(self, folder: Path, earlier: Path) -> None:
        """`earlier` is what the search put out last time. In a clone, only that has its trials."""
        self.folder, self.earlier = folder, earlier

    def find(self, key: str) -> Path | None:
        """A file's name ends in the hash of its content, so a damaged one is passed over."""
        paths = (path for own in (self.folder, self.earlier) for path in own.glob(f"{key}-*"))
        return next((p for p in paths if p.name == _name(key, file_sha256(p))), None)

    def add(self, key: str, content: bytes) -> Path:
        path = self.folder / _name(key, hashlib.sha256(content).hexdigest())
        self.folder.mkdir(parents=True, exist_ok=True)
        with (unfinished := self.folder / f"{os.getpid()}-{key}.tmp").open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        return unfinished.replace(path)

    def take_over_earlier(self) -> None:
        """For when no trial is at work."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.earlier.glob("*.safetensors"):
            if self.find(path.name.partition("-")[0]) == path:
                path.replace(self.folder / path.name)
        shutil.rmtree(self.earlier, ignore_errors=True)


def _name(key: str, sha256: str) -> str:
    return f"{key}-{sha256[:16]}.safetensors"
