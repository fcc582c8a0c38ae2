"""Streams the documents of corpus files, which may be larger than memory."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zlib import error as ZlibError

import pyarrow as pa
import pyarrow.parquet as pq

from klueflow.errors import InputError, KlueflowError, name_some
from klueflow.files import Record, file_sha256
from klueflow.hangul import compose_hangul
from klueflow.user_files import parse_json, read_user_json, undecodable

MAX_LINE_CHARACTERS = 10_000_000


def corpus_documents(corpus: Record) -> Iterator[tuple[str, str]]:
    """(place, text) for each line of a text file, and each text value of JSON or Parquet."""
    documents = _documents(corpus)
    if (first := next(documents, None)) is None:
        # Otherwise the summary would call it checked.
        raise InputError(f"the corpus has no text: {name_some(list(corpus['files']), 3)}")
    yield first
    yield from documents


def _documents(corpus: Record) -> Iterator[tuple[str, str]]:
    for name, sha256 in corpus["files"].items():
        path = Path(name)
        try:
            for number, value in enumerate(_items(path, corpus["encoding"]), 1):
                yield from ((f"{name}:{number}", compose_hangul(text)) for text in _texts(value))
        except UnicodeError as error:
            raise undecodable(path, corpus["encoding"], error) from None
        except (OSError, EOFError, ZlibError, pa.ArrowException) as error:
            raise InputError(f"{path}: not readable: {error}") from None
        if file_sha256(path) != sha256:
            raise KlueflowError(f"{path} changed after the run began. Run again.")


def _items(path: Path, encoding: str) -> Iterator[Any]:
    name = path.name.lower()
    if name.endswith(".parquet"):
        for batch in pq.ParquetFile(path).iter_batches(256):
            yield from batch.to_pylist()
    elif name.endswith(".json"):
        yield read_user_json(path, encoding)
    else:
        is_json = name.removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json"))
        for number, line in enumerate(_lines(path, encoding), 1):
            yield parse_json(line, path, number, " ") if is_json and line.strip() else line


def _lines(path: Path, encoding: str) -> Iterator[str]:
    opened = gzip.open if path.suffix.lower() == ".gz" else open
    with opened(path, "rt", encoding=encoding) as stream:
        while line := stream.readline(MAX_LINE_CHARACTERS + 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{path}: a line is over the limit of {MAX_LINE_CHARACTERS:,} characters"
                )
            yield line.removeprefix("\ufeff")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value.strip()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
