"""Scores anyone's predictions against a gold file, outside the pipeline."""

from pathlib import Path

from klueflow.errors import InputError
from klueflow.files import Record, file_sha256
from klueflow.scoring.predictions import read_predictions, score_predictions
from klueflow.scoring.scorer import Score
from klueflow.tables import is_own_table, read_table
from klueflow.tasks.spec import load_spec
from klueflow.validation.contract import load_contract
from klueflow.validation.schema import check_file


def read_gold(task: str, path: Path) -> list[Record]:
    """From an official format, the Hub's Parquet, or a table that the pipeline validated."""
    if is_own_table(path):
        rows = read_table(path)
        if not rows[0].keys() >= load_contract(task).columns.keys():
            raise InputError(f"{path} does not hold {task} rows")
        return rows
    result = check_file(task, path)
    if result.errors:
        lines = [finding.located(path) for finding in result.errors]
        raise InputError("\n  ".join([f"the gold file has {len(lines)} errors:", *lines]))
    return result.rows


def score_files(task: str, gold: Path, predictions: Path) -> Score:
    rows = read_gold(task, gold)
    return score_predictions(task, rows, read_predictions(predictions), str(predictions))


def is_official_dev(task: str, gold: Path) -> bool:
    return file_sha256(gold) == load_spec(task).splits["dev"].sha256
