"""Rows stored as Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from klueflow.files import FORMAT_VERSION, Record, check_format

FORMAT_KEY = b"klueflow.format"


def write_table(path: Path, rows: list[Record], schema: pa.Schema | None = None) -> None:
    table = pa.Table.from_pylist(rows, schema=schema)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table.replace_schema_metadata({FORMAT_KEY: str(FORMAT_VERSION)}), path)


def read_table(path: Path) -> list[Record]:
    table = pq.ParquetFile(path).read()
    check_format(path, int(table.schema.metadata[FORMAT_KEY]))
    rows: list[Record] = table.to_pylist()
    return rows


def is_own_table(path: Path) -> bool:
    try:
        return FORMAT_KEY in (pq.read_schema(path).metadata or {})
    except (OSError, pa.ArrowInvalid):
        return False
