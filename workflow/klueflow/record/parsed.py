"""What a slow parser made of a text, kept by that text's hash for the engine's next process.

Only the engine turns this on. An audit parses everything itself.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from klueflow.base.whole_files import replacing

FOLDER = Path(".klueflow/parsed")
_may_write: ContextVar[bool | None] = ContextVar("may_write", default=None)


@contextmanager
def remembering(may_write: bool = True) -> Iterator[None]:
    before = _may_write.set(may_write)
    try:
        yield
    finally:
        _may_write.reset(before)


def recalled(name: str, texts: list[bytes], parse: Callable[[], Any]) -> Any:
    """`parse` must depend on nothing but `texts`. Only the last result of a name is kept."""
    if (may_write := _may_write.get()) is None:
        return parse()
    path, key = FOLDER / f"{name}.json", [hashlib.sha256(text).hexdigest() for text in texts]
    with suppress(OSError, ValueError):
        kept_key, value = json.loads(path.read_bytes())
        if kept_key == key:
            return value
    value = parse()
    # YAML has values that JSON lacks, such as dates, and keys that it would turn into text.
    with suppress(OSError, TypeError, ValueError):
        if may_write and json.loads(text := json.dumps([key, value]))[1] == value:
            FOLDER.mkdir(parents=True, exist_ok=True)
            with replacing(path) as stream:
                stream.write(text)
    return value
