"""Row-by-row validation: a task's contract as pandera schemas."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pandera.pandas as pandera
from pandera.errors import SchemaErrors
from pydantic import TypeAdapter, ValidationError

from klueflow.errors import InputError
from klueflow.files import Record, file_sha256
from klueflow.hangul import DECOMPOSED_SYLLABLE
from klueflow.tasks.spec import load_spec
from klueflow.validation.contract import DataContract, RowRule, Text, load_contract
from klueflow.validation.findings import Finding, Validation

# Cross-field rules see the whole row, which the frame holds in this column.
WHOLE_ROW = "row"

Explainer = Callable[[Any], str | None]


def read_rows(contract: DataContract, path: Path) -> list[Record]:
    if path.suffix != ".parquet":
        return list(contract.read(path))
    from klueflow.validation.hub_format import hub_records

    try:
        numbered = enumerate(hub_records(path))
        return [row for i, r in numbered for row in contract.from_hub(r, f"{path.stem}_{i:05}")]
    except KeyError as error:
        raise InputError(f"{path}: lacks the column {error} of the Hub's klue/klue") from None


def type_explainer(name: str, cell_type: Any) -> Explainer:
    adapter = TypeAdapter(cell_type)

    def explain(value: Any) -> str | None:
        try:
            adapter.validate_python(value, strict=True)
        except ValidationError as error:
            if value is None:
                return f"{name} is missing"
            first = error.errors()[0]
            place = name + "".join(f"[{part!r}]" for part in first["loc"])
            cause = first["msg"].removeprefix("Value error, ")
            return f"{place}: {cause} (found {reprlib.repr(first['input'])})"
        return None

    return explain


def failures(frame: pd.DataFrame, checks: dict[str, list[Explainer]]) -> Iterator[tuple[int, str]]:
    """(row number, cause) for every failed check."""
    explainers: dict[str, Explainer] = {}

    def as_check(explain: Explainer) -> pandera.Check:
        name = f"check {len(explainers)}"
        explainers[name] = explain
        return pandera.Check(
            lambda cell: explain(cell) is None, element_wise=True, ignore_na=False, name=name
        )

    columns = {
        name: pandera.Column(checks=[as_check(explain) for explain in listed], nullable=True)
        for name, listed in checks.items()
    }
    try:
        pandera.DataFrameSchema(columns).validate(frame, lazy=True)
    except SchemaErrors as caught:
        for error in caught.schema_errors:
            if error.check_output is None:
                raise
            cells = frame[error.schema.name][~error.check_output]
            explain = explainers[error.check.name]
            yield from ((number, str(explain(cell))) for number, cell in cells.items())


def repeated_ids(frame: pd.DataFrame) -> Iterator[tuple[int, str]]:
    named = frame[[isinstance(name, str) for name in frame["id"]]]
    schema = pandera.DataFrameSchema(
        {"id": pandera.Column(unique=True, report_duplicates="exclude_first")}
    )
    try:
        schema.validate(named[["id"]], lazy=True)
    except SchemaErrors as caught:
        yield from (
            (number, "an earlier row has this id") for number in caught.failure_cases["index"]
        )


def check_rows(contract: DataContract, rows: list[Record], published: bool = False) -> Validation:
    """In a `published` file a cross-field fault is a warning: it is part of the benchmark."""
    types = {"id": Text} | {name: column.cell for name, column in contract.columns.items()}
    cells = {name: [row.get(name) for row in rows] for name in types} | {WHOLE_ROW: rows}
    frame = pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in cells.items()})

    errors = [(i, fault) for i, row in enumerate(rows) for fault in row.get("faults", ())]
    errors += failures(frame, {name: [type_explainer(name, cell)] for name, cell in types.items()})

    def on_sound_rows(rules: Sequence[RowRule]) -> list[tuple[int, str]]:
        """Rules may assume all that was checked before them."""
        sound = frame.drop(index=[number for number, _ in errors])
        return list(failures(sound, {WHOLE_ROW: list(rules)})) if len(sound) else []

    cross_field = on_sound_rows(contract.errors)
    errors += [] if published else cross_field
    warnings = (cross_field if published else []) + on_sound_rows(contract.warnings)
    errors += repeated_ids(frame)

    def findings(found: list[tuple[int, str]]) -> list[Finding]:
        found.sort(key=lambda item: item[0])
        return [Finding(str(rows[i].get("id") or f"row {i + 1}"), cause) for i, cause in found]

    return Validation(rows, findings(errors), findings(warnings))


def check_file(task: str, path: Path, published: bool = False) -> Validation:
    contract = load_contract(task)
    rows = read_rows(contract, path)
    if not rows:
        raise InputError(f"{path}: has no rows")
    texts = (str([row.get(name) for name in contract.inputs]) for row in rows)
    if 2 * sum(DECOMPOSED_SYLLABLE.search(text) is not None for text in texts) > len(rows):
        raise InputError(f"{path}: its Hangul is decomposed into jamo (NFD). Convert it to NFC.")
    official = file_sha256(path) in {file.sha256 for file in load_spec(task).splits.values()}
    return check_rows(contract, rows, published or official)
