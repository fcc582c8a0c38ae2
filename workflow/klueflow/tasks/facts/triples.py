"""A triple as files and models write it: a list of three, or an object."""

import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from klueflow.base.errors import InputError
from klueflow.base.hangul import compose_hangul, whole_text

# Subject, relation and object; then NEGATED, if the note says that this does not hold.
Triple = list[str]
NEGATED = "negated"
KEYS = (
    ("subject", "head", "subj", "s", "주어", "주체"),
    ("relation", "predicate", "rel", "r", "p", "관계"),
    ("object", "tail", "obj", "o", "목적어", "대상"),
)
NEGATION_KEYS = (NEGATED, "is_negated", "negation", "부정")
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def as_text(value: Any) -> str | None:
    """A number counts as its digits. Blank text and all else give None."""
    if type(value) not in (str, int, float):
        return None
    return compose_hangul(whole_text(str(value))).strip() or None


def value_under(triple: dict[str, Any], keys: Sequence[str]) -> Any:
    """Under the first of the keys that the object has, in any letter case."""
    by_key = {compose_hangul(key).strip().casefold(): part for key, part in triple.items()}
    return next((by_key[key] for key in keys if key in by_key), None)


def as_triple(value: Any, negated: bool = False) -> Triple | None:
    """`negated` holds for a triple that does not say."""
    if isinstance(value, dict):
        if (stated := value_under(value, NEGATION_KEYS)) not in (None, ""):
            if (truth := TRUTH.get(str(stated).strip().lower())) is None:
                return None
            negated = truth
        value = [value_under(value, keys) for keys in KEYS]
    if not isinstance(value, list | tuple):
        return None
    if list(value[3:]) == [NEGATED]:
        value, negated = value[:3], True
    parts = [text for part in value if (text := as_text(part))]
    return parts + [NEGATED] * negated if len(parts) == len(value) == 3 else None


def checked_triples(value: Any, where: str | Path, negated: bool = False) -> list[Triple]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{where}: triples is {reprlib.repr(value)}, not a list. None is [].")
    triples = []
    for item in value:
        if not (triple := as_triple(item, negated)):
            stated = value_under(item, NEGATION_KEYS) if isinstance(item, dict) else None
            if stated is not None and as_triple([value_under(item, keys) for keys in KEYS]):
                raise InputError(f"{where}: negated is {reprlib.repr(stated)}, not true or false")
            raise InputError(
                f"{where}: {reprlib.repr(item)} is not [subject, relation, object], each with text"
            )
        triples.append(triple)
    return triples
