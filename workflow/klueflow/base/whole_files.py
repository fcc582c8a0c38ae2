"""Writes a user's output file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from klueflow.base.errors import InputError


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """An empty file beside it, which takes its place at the end."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    (unfinished := path.with_name(f".{path.name}.{os.getpid()}.tmp")).touch()
    try:
        yield unfinished
        os.replace(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def open_text(path: Path, encoding: str = "utf-8") -> TextIO:
    """Half of a surrogate pair, which JSON can hold, is written as JSON's escape for it."""
    return path.open("w", encoding=encoding, errors="backslashreplace", newline="")


@contextmanager
def replacing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    with replacing_file(path) as unfinished, open_text(unfinished, encoding) as stream:
        yield stream


def refuse_overwriting(output: Path, *inputs: Path | None) -> None:
    for path in filter(None, inputs):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"{output} is also an input, and would be lost. Name another file.")
