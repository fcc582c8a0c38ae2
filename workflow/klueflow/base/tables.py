"""Rows stored as Parquet."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from klueflow.base.files import FORMAT_VERSION, Record, check_format, json_text

FORMAT_KEY = b"klueflow.format"
FACTS_KEY = b"klueflow.facts"


def write_table(
    path: Path, rows: list[Record], schema: pa.Schema | None = None, facts: Record | None = None
) -> None:
    """`facts` are about the table as a whole, such as its label set."""
    table = pa.Table.from_pylist(rows, schema=schema)
    metadata = {FORMAT_KEY: str(FORMAT_VERSION)} | ({FACTS_KEY: json_text(facts)} if facts else {})
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table.replace_schema_metadata(metadata), path)


def read_table(path: Path) -> list[Record]:
    table = pq.ParquetFile(path).read()
    check_format(path, int(table.schema.metadata[FORMAT_KEY]))
    rows: list[Record] = table.to_pylist()
    return rows


def read_facts(path: Path) -> Record:
    facts: Record = json.loads(pq.read_schema(path).metadata.get(FACTS_KEY, "{}"))
    return facts


def is_own_table(path: Path) -> bool:
    try:
        return FORMAT_KEY in (pq.read_schema(path).metadata or {})
    except (OSError, pa.ArrowInvalid):
        return False
