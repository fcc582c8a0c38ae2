"""KLUE-RE as notes. Only one pair in a sentence was annotated, so each note names its pair."""

from klueflow.base.files import Record
from klueflow.base.shapes import Line
from klueflow.tasks.facts.notes import is_pair_given, wordings
from klueflow.tasks.facts.triples import Triple, as_triple
from klueflow.tasks.re.spec import LABELS

NO_RELATION, *RELATIONS = LABELS


def triples_for(row: Record, label: str) -> list[Triple]:
    triple = as_triple([row["subject_entity"]["word"], label, row["object_entity"]["word"]])
    return [triple] if triple and label != NO_RELATION else []


def as_note(row: Record) -> Record:
    pair = f"주체: {row['subject_entity']['word']}\n대상: {row['object_entity']['word']}"
    return {
        "id": row["id"],
        "text": f"{row['sentence']}\n{pair}",
        "triples": triples_for(row, row["label"]),
        "pair_given": True,
        "sentence": row["sentence"],
    }


def as_answer(row: Record, line: Line) -> Record:
    """From a line of an RE model's predictions."""
    label = line["prediction"]
    return {"id": row["id"], "triples": None if label is None else triples_for(row, label)}


def relations_of(notes: list[Record]) -> list[str]:
    """For a prompt. A part of KLUE-RE gets all of its relations, as a fine-tuned model does."""
    used = {wordings(fact)[0][1] for note in notes for fact in note["triples"]}
    return list(RELATIONS) if is_pair_given(notes) and used <= set(RELATIONS) else sorted(used)
