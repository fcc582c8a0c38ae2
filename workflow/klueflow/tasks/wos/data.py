from collections.abc import Iterator
from pathlib import Path

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.tasks.wos.spec import SLOTS, parse_state
from klueflow.user_files import read_user_json
from klueflow.validation.contract import STRINGS, Column, DataContract, Text
from klueflow.validation.official_formats import json_records

Ontology = dict[str, list[str]]


def user_turns(record: Record, ontology: Ontology | None) -> Iterator[Record]:
    name, turns = record.get("guid"), record.get("dialogue")
    if not (isinstance(turns, list) and turns and all(isinstance(turn, dict) for turn in turns)):
        yield {"id": name, "dialogue_id": name, "faults": ["dialogue is not a list of turns"]}
        return
    previous: list[str] = []
    for index in range(0, len(turns), 2):
        state = turns[index].get("state")
        roles = zip(turns[index : index + 2], ("user", "sys"), strict=False)
        yield {
            "id": name and f"{name}-{index // 2}",
            "dialogue_id": name,
            "utterances": [turn.get("text") for turn in turns[: index + 1]],
            "state": state,
            "previous_state": previous,
            "ontology": ontology,
            "faults": [
                f"the role is {turn.get('role')!r} where {role!r} is due"
                for turn, role in roles
                if turn.get("role") != role
            ],
        }
        previous = [item for item in state if isinstance(item, str)] if type(state) is list else []


def read_ontology(path: Path) -> Ontology | None:
    if not path.exists():
        return None
    ontology = read_user_json(path)
    if not (isinstance(ontology, dict) and all(type(v) is list for v in ontology.values())):
        raise InputError(f"{path}: expected an object that maps each slot to a list of values")
    return ontology


def read(path: Path) -> Iterator[Record]:
    records = json_records(path)
    ontology = read_ontology(path.with_name("ontology.json"))
    return (row for record in records for row in user_turns(record, ontology))


def malformed_state(row: Record) -> str | None:
    seen = set()
    for item in row["state"]:
        parts = item.split("-", 2)
        if len(parts) < 3 or not parts[2].strip():
            return f"{item!r} is not domain-slot-value"
        if (slot := f"{parts[0]}-{parts[1]}") not in SLOTS:
            return f"{slot!r} is not one of the {len(SLOTS)} slots"
        if slot in seen:
            return f"the slot {slot!r} occurs twice"
        seen.add(slot)
    return None


def outside_ontology(row: Record) -> str | None:
    if row["ontology"] is None:
        return None
    said = " ".join(row["utterances"])
    new = parse_state([item for item in row["state"] if item not in row["previous_state"]])
    odd = [
        f"{slot}-{value}" + ("" if value in said else " (nor in the dialogue)")
        for slot, value in new.items()
        if value not in row["ontology"].get(slot, ())
    ]
    return f"not in the ontology: {', '.join(odd)}" if odd else None


CONTRACT = DataContract(
    read=read,
    from_hub=lambda record, _: user_turns(record, None),
    columns={
        "dialogue_id": Column(Text),
        "utterances": Column(list[str], STRINGS),
        "state": Column(list[Text], STRINGS),
        "previous_state": Column(list[str], STRINGS),
    },
    inputs=["utterances"],
    length=lambda row: sum(map(len, row["utterances"])),
    max_length=5000,
    labels_of=lambda row: [item.split("-")[0] for item in row["state"]],
    labels=sorted({slot.split("-")[0] for slot in SLOTS}),
    errors=[malformed_state],
    warnings=[outside_ontology],
)
