"""Which rows of a set changed between two revisions, and how."""

from klueflow.base.changes import differing
from klueflow.base.files import Record
from klueflow.data.validation.contract import DataContract, load_contract


def answer_of(contract: DataContract, row: Record) -> object:
    """The answer without its places in the text."""
    if "tags" in contract.targets:
        return list(contract.classes_of(row))
    return [row.get(name) for name in contract.targets if name != "answer_starts"]


def row_changes(task: str, before: list[Record], after: list[Record]) -> dict[str, list[str]]:
    """Ids. A row is retyped if its text changed, and relabelled if its answer did."""
    contract = load_contract(task)
    old, new = ({row["id"]: row for row in rows} for rows in (before, after))
    changes: dict[str, list[str]] = {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "retyped": [],
        "relabelled": [],
    }
    for name in (name for name in new if name in old and new[name] != old[name]):
        changed = set(differing(old[name], new[name])) - {"previous_state"}
        retyped = bool(changed & set(contract.inputs))
        relabelled = bool(changed & set(contract.targets))
        if retyped and relabelled:
            # Tags and offsets move with the text. That alone is no new answer.
            relabelled = answer_of(contract, old[name]) != answer_of(contract, new[name])
        changes["retyped"] += [name] * retyped
        changes["relabelled"] += [name] * relabelled
    return changes
