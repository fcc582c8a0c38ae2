"""The review queue: suspect rows with reasons, in a table that can become a decisions file."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from klueflow.base.files import Record, write_text
from klueflow.data.quality.agreement import is_outvoted
from klueflow.data.spreadsheets.escaping import as_text
from klueflow.data.validation.contract import DataContract

COLUMNS = ("task", "set", "id", "reasons", "text", "gold", "decision", "label", "who", "why")
EXCERPT_CHARACTERS = 300


def label_doubts(contract: DataContract, rows: list[Record]) -> Iterator[tuple[str, str]]:
    """(id, reason) for labelled rows."""

    def cells(row: Record, names: Iterable[str]) -> str:
        return json.dumps([row[name] for name in names])

    answers = defaultdict(set)
    for row in rows:
        answers[cells(row, contract.inputs)].add(cells(row, contract.targets))
    for row in rows:
        if len(answers[cells(row, contract.inputs)]) > 1:
            yield row["id"], "another row has the same input and a different answer"
        if is_outvoted(row):
            yield row["id"], "the annotators' votes favour another label"


def queue_rows(
    contract: DataContract, rows: list[Record], reasons: Iterable[tuple[str, str]], private: bool
) -> Iterator[Record]:
    by_id = defaultdict(list)
    for name, reason in reasons:
        by_id[name].append(reason)
    for row in rows:
        if row["id"] in by_id:
            shown = {
                "text": _excerpt(row, contract.inputs),
                "gold": _excerpt(row, contract.targets),
            }
            yield {"id": row["id"], "reasons": "; ".join(by_id[row["id"]])} | (
                {} if private else shown
            )


def _excerpt(row: Record, names: Iterable[str]) -> str:
    def plain(cell: object) -> str:
        return " ".join(map(str, cell)) if isinstance(cell, list) else str(cell)

    return " | ".join(plain(row[name])[:EXCERPT_CHARACTERS] for name in names if name in row)


def write_queue(path: Path, rows: Iterable[Record]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows({column: as_text(cell) for column, cell in row.items()} for row in rows)
    # Without the byte-order mark, Excel garbles Korean.
    write_text(path, "\ufeff" + text.getvalue())
