"""The gold: notes with their triples. An empty list means that silence is right."""

from klueflow.errors import InputError
from klueflow.facts.lines import Source, identified
from klueflow.facts.triples import as_text, checked_triples
from klueflow.files import Record


def read_notes(source: Source, encoding: str = "utf-8", labelled: bool = True) -> list[Record]:
    """A pair-given note has `sentence` too, since notes of one sentence are not independent."""
    notes: list[Record] = []
    for where, name, line in identified(source, encoding, "the gold"):
        if not (text := as_text(line.get("text"))):
            raise InputError(f"{where}: has no text")
        if labelled and "triples" not in line:
            raise InputError(f'{where}: has no triples. Where silence is right, put "triples": [].')
        triples = checked_triples(line.get("triples", []), where)
        notes.append({"id": name, "text": text, "triples": triples})
        if line.get("pair_given") is True:
            notes[-1] |= {"pair_given": True, "sentence": as_text(line.get("sentence")) or text}
    return notes


def is_pair_given(notes: list[Record]) -> bool:
    return any(note.get("pair_given") for note in notes)
