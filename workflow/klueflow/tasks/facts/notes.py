"""The gold: notes with their triples. An empty list means that silence is right."""

from typing import Any

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.tasks.facts.lines import Source, identified
from klueflow.tasks.facts.triples import NEGATED, Triple, as_text, checked_triples, value_under

# A triple or, where other wordings are right too, an object that lists them under `alt`.
Fact = Triple | Record
PARTS = ("subject", "relation", "object")
ALT_KEYS = ("alt", "alts", "alternatives")


def read_notes(source: Source, encoding: str = "utf-8", labelled: bool = True) -> list[Record]:
    """A pair-given note has `sentence` too, since notes of one sentence are not independent."""
    notes: list[Record] = []
    for where, name, line in identified(source, encoding, "the gold"):
        if not (text := as_text(line.get("text"))):
            raise InputError(f"{where}: has no text")
        if labelled and "triples" not in line:
            raise InputError(f'{where}: has no triples. Where silence is right, put "triples": [].')
        notes.append({"id": name, "text": text, "triples": _facts(line.get("triples", []), where)})
        if line.get("pair_given") is True:
            notes[-1] |= {"pair_given": True, "sentence": as_text(line.get("sentence")) or text}
    return notes


def _facts(given: Any, where: str) -> list[Fact]:
    facts: list[Fact] = []
    for triple, item in zip(checked_triples(given, where), given, strict=True):
        listed = _alt_of(item)
        if any(map(_alt_of, listed)):
            raise InputError(f"{where}: an alt has an alt of its own. List both under the triple.")
        # Another wording of a denial is a denial, unless it says otherwise.
        others = checked_triples(listed, f"{where}, alt", negated=NEGATED in triple[3:])
        facts.append(_as_object(triple) | {"alt": [*map(_as_object, others)]} if others else triple)
    return facts


def _alt_of(item: Any) -> list[Any]:
    if not (alt := isinstance(item, dict) and value_under(item, ALT_KEYS)):
        return []
    return list(alt) if isinstance(alt, list | tuple) else [alt]


def _as_object(triple: Triple) -> Record:
    return dict(zip(PARTS, triple[:3], strict=True)) | {NEGATED: NEGATED in triple[3:]}


def wordings(fact: Fact) -> list[Triple]:
    """The triple itself, and then each `alt`."""
    if not isinstance(fact, dict):
        return [fact]
    return [[own[p] for p in PARTS] + [NEGATED] * own[NEGATED] for own in (fact, *fact["alt"])]


def is_pair_given(notes: list[Record]) -> bool:
    return any(note.get("pair_given") for note in notes)
