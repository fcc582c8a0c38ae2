"""A triple as files and models write it: a list of three, or an object."""

import reprlib
from pathlib import Path
from typing import Any

from klueflow.errors import InputError
from klueflow.hangul import compose_hangul

# Subject, relation and object.
Triple = list[str]
KEYS = (
    ("subject", "head", "subj", "s", "주어", "주체"),
    ("relation", "predicate", "rel", "r", "p", "관계"),
    ("object", "tail", "obj", "o", "목적어", "대상"),
)


def whole_text(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no UTF-8 file can."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_text(value: Any) -> str | None:
    """A number counts as its digits. Blank text and all else give None."""
    if type(value) not in (str, int, float):
        return None
    return compose_hangul(whole_text(str(value))).strip() or None


def as_triple(value: Any) -> Triple | None:
    if isinstance(value, dict):
        by_key = {compose_hangul(key).strip().casefold(): part for key, part in value.items()}
        value = [next((by_key[key] for key in keys if key in by_key), None) for keys in KEYS]
    if not isinstance(value, list | tuple) or len(value) != 3:
        return None
    parts = [text for part in value if (text := as_text(part))]
    return parts if len(parts) == 3 else None


def checked_triples(value: Any, where: str | Path) -> list[Triple]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{where}: triples is {reprlib.repr(value)}, not a list. None is [].")
    triples = []
    for item in value:
        if not (triple := as_triple(item)):
            raise InputError(
                f"{where}: {reprlib.repr(item)} is not [subject, relation, object], each with text"
            )
        triples.append(triple)
    return triples
