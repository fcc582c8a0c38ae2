"""Scores anyone's predictions against a gold file, outside the pipeline."""

from collections.abc import Sequence
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.files import Record, file_sha256
from klueflow.base.hangul import composed
from klueflow.base.shapes import Line
from klueflow.base.tables import is_own_table, read_facts, read_table
from klueflow.base.task_spec import load_spec
from klueflow.base.user_files import FAULTS
from klueflow.data import spreadsheets
from klueflow.data.spreadsheets.layout import Columns
from klueflow.data.validation.contract import load_contract
from klueflow.data.validation.reading import PLAIN, ReadOptions
from klueflow.data.validation.schema import check_file
from klueflow.scoring.predictions import FAULTS_SHOWN, read_predictions, score_predictions
from klueflow.scoring.scorer import Score

PREDICTION_COLUMNS = {"id": ("id", "guid"), "prediction": ("prediction",)}


def read_gold(
    task: str, path: Path, options: ReadOptions = PLAIN
) -> tuple[list[Record], Sequence[str]]:
    """The rows and their own label set, from a user's file or a table that the pipeline stored."""
    if is_own_table(path):
        rows = read_table(path)
        if not rows[0].keys() >= load_contract(task).columns.keys():
            raise InputError(f"{path} does not hold labelled {task} rows")
        return rows, options.labels or read_facts(path).get("labels", ())
    result = check_file(task, path, options)
    if result.errors:
        lines = [finding.located(path) for finding in result.errors]
        raise InputError("\n  ".join([f"the gold file has {len(lines)} errors:", *lines]))
    return result.rows, options.labels


def read_any_predictions(task: str, path: Path, encoding: str) -> list[Line]:
    """JSON Lines or, for a task whose rows are flat, a spreadsheet."""
    contract = load_contract(task)
    if not contract.flat or path.suffix.lower() not in set(spreadsheets.SUFFIXES) - {".txt"}:
        return read_predictions(path, encoding)
    numbers = () if contract.label_column else ("prediction",)
    columns = Columns(PREDICTION_COLUMNS, PREDICTION_COLUMNS, numbers=numbers)
    lines = []
    records = list(spreadsheets.read_spreadsheet(path, columns, encoding, quoted=True))
    if faults := [fault for record in records for fault in record[FAULTS]]:
        shown = [f"{path} has {len(faults)} errors:", *faults[:FAULTS_SHOWN]]
        raise InputError("\n  ".join(shown))
    for record in records:
        value = spreadsheets.number_in(record["prediction"]) if numbers else record["prediction"]
        lines.append(composed({"id": record["id"] or "(none)", "prediction": value}))
    return lines


def score_files(
    task: str,
    gold: Path,
    predictions: Path,
    options: ReadOptions = PLAIN,
    predictions_encoding: str | None = None,
) -> Score:
    """The predictions have the gold's encoding, unless they are given their own."""
    rows, labels = read_gold(task, gold, options)
    lines = read_any_predictions(task, predictions, predictions_encoding or options.encoding)
    return score_predictions(task, rows, lines, str(predictions), labels)


def is_official_dev(task: str, gold: Path) -> bool:
    return file_sha256(gold) == load_spec(task).splits["dev"].sha256
