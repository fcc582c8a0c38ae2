"""People's decisions on rows, applied before the rows are checked."""

from pathlib import Path

from klueflow.base.errors import InputError, name_some
from klueflow.base.files import Record
from klueflow.base.names import LabelSpelling
from klueflow.base.user_files import parse_json
from klueflow.data.spreadsheets import number_in
from klueflow.data.validation.contract import DataContract


def apply_decisions(
    contract: DataContract, rows: list[Record], decisions: list[Record], spell: LabelSpelling
) -> list[Record]:
    by_id = {decision["id"]: decision for decision in decisions}
    if unknown := sorted(by_id.keys() - {str(row["id"]) for row in rows}):
        raise InputError(f"the decisions file names ids that no row has: {name_some(unknown)}")
    kept = []
    for row in rows:
        decision = by_id.get(str(row["id"]), {"decision": "keep"})
        if decision["decision"] == "relabel":
            row = row | _new_targets(contract, decision)
            if contract.label_column:
                row[contract.label_column] = spell(row[contract.label_column])
        if decision["decision"] != "drop":
            kept.append(row)
    if not kept:
        raise InputError("the decisions file drops every row")
    return contract.relink(kept)


def _new_targets(contract: DataContract, decision: Record) -> Record:
    label = decision["label"]
    if list(contract.targets) == ["label"]:
        return {"label": label if contract.label_column else number_in(label)}
    where = f"the decision on {decision['id']}"
    given = parse_json(label, Path(where)) if label.startswith("{") else None
    if not given or not given.keys() <= set(contract.targets):
        raise InputError(
            f"{where}: label must be a JSON object with some of {', '.join(contract.targets)}"
        )
    return dict(given)
