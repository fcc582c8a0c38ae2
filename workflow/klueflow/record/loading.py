"""An evaluation's gold and predictions, loaded for intervals and tests."""

from pathlib import Path

import pyarrow.parquet as pq

from klueflow.base.files import Record
from klueflow.base.tables import read_facts, read_table
from klueflow.record.task_evaluation import Locate, TaskEvaluation
from klueflow.statistics.systems import System, read_lines_by_id


def load_system(evaluation: TaskEvaluation, split: str, locate: Locate) -> System:
    gold = locate(evaluation.gold_file(split))
    files = (locate(evaluation.prediction_file(run, split)) for run in evaluation.runs)
    lines = list(map(read_lines_by_id, files))
    return System(evaluation.like, read_table(gold), lines, read_facts(gold)["labels"])


def load_features(evaluation: TaskEvaluation, split: str, locate: Locate) -> dict[str, Record]:
    place = evaluation.features_file(split)
    return read_by_id(locate(place), ["cut", "unknown"]) if place else {}


def read_by_id(table: Path, columns: list[str]) -> dict[str, Record]:
    return {row["id"]: row for row in pq.ParquetFile(table).read(["id", *columns]).to_pylist()}
