"""Reads the file in which people record what they decided about rows."""

from collections.abc import Collection, Iterator

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.hangul import composed
from klueflow.base.plugins import task_names
from klueflow.base.user_files import FAULTS, LINE
from klueflow.data.spreadsheets import read_spreadsheet
from klueflow.data.spreadsheets.escaping import from_text
from klueflow.data.spreadsheets.layout import Columns
from klueflow.settings.input_files import ON_DISK, InputFiles
from klueflow.settings.schema import TableFile

REQUIRED = ("task", "set", "id", "decision", "who", "why")
COLUMNS = Columns({name: (name,) for name in (*REQUIRED, "label")}, REQUIRED, numbers=["label"])
DECISIONS = ("keep", "drop", "relabel")


def read_decisions(
    file: TableFile,
    task: str,
    sets: Collection[str],
    files: InputFiles = ON_DISK,
    own_tasks: Collection[str] = (),
) -> dict[str, list[Record]]:
    """The task's decisions by set. Who and why stay in the file: editing them changes no data."""
    with files.on_disk(path := files.local(file.source, "file")) as readable:
        records = list(read_spreadsheet(readable, COLUMNS, file.encoding, file.sheet, file.quoted))
    by_set: dict[str, dict[str, Record]] = {name: {} for name in sets}
    problems, known = [], {*task_names(), *own_tasks}
    for record in map(composed, records):
        record |= {key: (record[key] or "").lower() for key in ("task", "set", "decision")}
        # A copy of the review queue has rows that nobody has decided yet.
        undecided = not (record["decision"] or record.get("label") or record[FAULTS])
        if undecided or (record["task"] != task and record["task"] in known):
            continue
        name = from_text(record["id"] or "")
        faults = [*record[FAULTS], *_faults(record, task, sets)]
        if not faults and name in by_set[record["set"]]:
            faults.append(f"{name} is decided twice")
        problems += [f"line {record[LINE]}: {fault}" for fault in faults]
        if not faults:
            label = record.get("label") and from_text(record["label"])
            by_set[record["set"]][name] = {
                "id": name,
                "decision": record["decision"],
                "label": label,
            }
    if problems:
        raise InputError("\n  ".join([f"{path} is wrong:", *problems]))
    return {name: [found[key] for key in sorted(found)] for name, found in by_set.items()}


def _faults(record: Record, task: str, sets: Collection[str]) -> Iterator[str]:
    yield from (f"{name} is empty" for name in REQUIRED if not record[name])
    if record["task"] not in ("", task):
        yield f"{record['task']!r} is not a task"
    elif record["set"] not in ("", *sets):
        yield f"{task} has no set {record['set']!r} to decide on, only {', '.join(sets)}"
    if record["decision"] not in ("", *DECISIONS):
        yield f"the decision is {record['decision']!r}, not one of {', '.join(DECISIONS)}"
    elif (record["decision"] == "relabel") != bool(record.get("label")):
        yield "label is filled in for relabel, and for nothing else"
