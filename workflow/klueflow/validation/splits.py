"""Validates downloaded splits and stores them as Parquet."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from klueflow.errors import InputError, KlueflowError
from klueflow.files import Record, read_manifest, write_document
from klueflow.tables import write_table
from klueflow.tasks.spec import load_spec
from klueflow.validation.contract import load_contract
from klueflow.validation.findings import Finding, Validation
from klueflow.validation.schema import check_file, read_rows
from klueflow.validation.suite import check_split

WARNINGS_SHOWN = 3


def validate_file(
    task: str, path: Path, official_rows: int | None = None, published: bool = False
) -> Validation:
    """Row checks, then checks on the whole file once its rows are sound."""
    result = check_file(task, path, published)
    if not result.errors:
        result.warnings[:0] = check_split(load_contract(task), result.rows, official_rows)
    return result


def downloaded_splits(manifest: Path) -> dict[str, Record]:
    return {entry["split"]: entry for entry in read_manifest(manifest) if entry["split"]}


def store_split(task: str, raw: Path, entry: Record, out: Path, train: Path | None = None) -> None:
    """With `train`, the raw training file, it also reports text that the two share."""
    split, origin = entry["split"], entry["origin"]
    official_rows = None if entry["dataset"] == "sample" else load_spec(task).splits[split].rows
    result = validate_file(
        task, raw / entry["file"], official_rows, entry["dataset"] == "klue-v1.0"
    )
    if result.errors:
        lines = [finding.located(origin) for finding in result.errors]
        raise KlueflowError("\n  ".join([f"{task} {split} has {len(lines)} errors:", *lines]))
    if train:
        result.warnings[:0] = shared_with_train(task, result.rows, train)

    write_table(out / f"{split}.parquet", result.rows, load_contract(task).table_schema)
    report = out / f"{split}.warnings.json"
    write_document(report, {"warnings": [asdict(finding) for finding in result.warnings]})
    print(f"{task} {split}: {len(result.rows)} rows, {len(result.warnings)} warnings in {report}")
    for finding in result.warnings[:WARNINGS_SHOWN]:
        print(f"  warning: {finding.located(origin)[:300]}")


def shared_with_train(task: str, rows: list[Record], train: Path) -> Iterator[Finding]:
    column = load_spec(task).group_by
    # A broken training file is reported by its own stage, and must not hide this file's findings.
    with suppress(InputError):
        in_train = {str(row.get(column)) for row in read_rows(load_contract(task), train)}
        if shared := {row[column] for row in rows} & in_train:
            yield Finding("", f"shares {len(shared)} values of `{column}` with train")
