"""Writes a user's output file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from klueflow.base.errors import InputError


@contextmanager
def replacing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Half of a surrogate pair, which JSON can hold, is written as JSON's escape for it."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with unfinished.open(
            "w", encoding=encoding, errors="backslashreplace", newline=""
        ) as stream:
            yield stream
        os.replace(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def refuse_overwriting(output: Path, *inputs: Path | None) -> None:
    for path in filter(None, inputs):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"{output} is also an input, and would be lost. Name another file.")
