from collections.abc import Iterator
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.user_files import read_user_json
from klueflow.data.validation.contract import STRINGS, Column, DataContract, MaybeBlank, Text
from klueflow.data.validation.official_formats import json_records
from klueflow.tasks.wos.spec import SLOTS, parse_state

Ontology = dict[str, list[str]]
ONTOLOGY = "klueflow.ontology"
MAX_TURNS = 500


def user_turns(record: Record) -> Iterator[Record]:
    name, turns = record["id"], record["dialogue"]
    listed = isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)
    if not (listed and 0 < len(turns) <= MAX_TURNS):
        fault = f"dialogue is not a list of 1 to {MAX_TURNS} turns"
        yield {"id": name, "dialogue_id": name, "state": [], "faults": [fault]}
        return
    rows = []
    for index in range(0, len(turns), 2):
        roles = zip(turns[index : index + 2], ("user", "sys"), strict=False)
        row = {
            "id": name and f"{name}-{index // 2}",
            "dialogue_id": name,
            "utterances": [turn.get("text") for turn in turns[: index + 1]],
            "state": turns[index].get("state"),
            "ontology": record.get(ONTOLOGY),
            "faults": [
                f"the role is {turn.get('role')!r} where {role!r} is due"
                for turn, role in roles
                if turn.get("role") != role
            ],
        }
        rows.append(row)
    yield from with_previous_states(rows)


def with_previous_states(rows: list[Record]) -> list[Record]:
    linked = []
    for before, row in zip([None, *rows], rows, strict=False):
        state = before["state"] if before and before["dialogue_id"] == row["dialogue_id"] else []
        items = [item for item in state if isinstance(item, str)] if type(state) is list else []
        linked.append(row | {"previous_state": items})
    return linked


def read_ontology(path: Path) -> Ontology | None:
    if not path.exists():
        return None
    ontology = read_user_json(path)
    if not (isinstance(ontology, dict) and all(type(v) is list for v in ontology.values())):
        raise InputError(f"{path}: expected an object that maps each slot to a list of values")
    return ontology


def read_json(path: Path, encoding: str) -> Iterator[Record]:
    records = json_records(path, encoding)
    ontology = read_ontology(path.with_name("ontology.json"))
    # As a function, so that reading does not walk through it again for every dialogue.
    return (record | {ONTOLOGY: ontology and ontology.get} for record in records)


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
    if not row["ontology"]:
        return None
    said = " ".join(row["utterances"])
    new = parse_state([item for item in row["state"] if item not in row["previous_state"]])
    odd = [
        f"{slot}-{value}" + ("" if value in said else " (nor in the dialogue)")
        for slot, value in new.items()
        if value not in row["ontology"](slot, ())
    ]
    return f"not in the ontology: {', '.join(odd)}" if odd else None


CONTRACT = DataContract(
    fields={"dialogue": ()},
    readers={".json": read_json},
    to_rows=user_turns,
    columns={
        "dialogue_id": Column(Text),
        "utterances": Column(list[MaybeBlank], STRINGS),
        "state": Column(list[Text], STRINGS),
        "previous_state": Column(list[str], STRINGS),
    },
    inputs=["utterances"],
    targets=["state", "previous_state"],
    length=lambda row: sum(map(len, row["utterances"])),
    max_length=5000,
    classes_of=lambda row: [item.split("-")[0] for item in row["state"]],
    classes=sorted({slot.split("-")[0] for slot in SLOTS}),
    errors=[malformed_state],
    warnings=[outside_ontology],
    passages=lambda row: [" ".join(row["utterances"])],
    respace=lambda row, errors: {"utterances": [errors.apply(u).text for u in row["utterances"]]},
    relink=with_previous_states,
)
