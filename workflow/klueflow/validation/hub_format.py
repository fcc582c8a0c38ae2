"""Parquet files in the schema of the Hub's klue/klue."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Features

from klueflow.errors import InputError
from klueflow.files import Record


def hub_records(path: Path) -> Iterator[Record]:
    """Integer labels become the file's own names, since their order differs between sources."""
    try:
        table = pq.ParquetFile(path).read()
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"{path}: not readable as Parquet: {error}") from None
    features = Features.from_arrow_schema(table.schema)
    for record in table.to_pylist():
        yield {name: _named(value, features[name]) for name, value in record.items()}


def _named(value: Any, feature: Any) -> Any:
    if isinstance(feature, ClassLabel):
        return feature.names[value] if value in range(feature.num_classes) else value
    if isinstance(value, list) and isinstance(getattr(feature, "feature", None), ClassLabel):
        return [_named(item, feature.feature) for item in value]
    return value
