"""Hangul that macOS and some tools store as separate jamo (NFD)."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import orjson

DECOMPOSED_SYLLABLE = re.compile("[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?")


def compose_hangul(text: str) -> str:
    """Not NFC as a whole, which would also change Hanja that the official metrics keep apart."""
    return DECOMPOSED_SYLLABLE.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)


def composed(value: Any) -> Any:
    """A JSON value with all of its text composed."""
    if isinstance(value, list):
        return [composed(item) for item in value]
    if isinstance(value, dict):
        return {composed(key): composed(item) for key, item in value.items()}
    return compose_hangul(value) if isinstance(value, str) else value


def has_decomposed(value: Any) -> bool:
    # A quick way to all of its text as UTF-8, in which each leading jamo starts with these bytes.
    with suppress(TypeError):
        if b"\xe1\x84" not in orjson.dumps(value):
            return False
    return DECOMPOSED_SYLLABLE.search(str(value)) is not None


def whole_text(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no UTF-8 file can."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
