"""Checks on a split as a whole: a Great Expectations suite. Its findings are warnings."""

import json
import os
from collections import Counter
from collections.abc import Callable

import pandas as pd

from klueflow.errors import name_some
from klueflow.files import Record
from klueflow.validation.contract import DataContract
from klueflow.validation.findings import Finding

# Read when the library is imported.
os.environ["GX_ANALYTICS_ENABLED"] = "false"

import great_expectations as gx
from great_expectations import expectations as expect
from great_expectations.data_context.types.base import ProgressBarsConfig

MIN_ROWS = 20
MAX_LABEL_SHARE = 0.9

Describer = Callable[[Record], list[Finding]]


def check_split(
    contract: DataContract, rows: list[Record], official_rows: int | None = None
) -> list[Finding]:
    return _row_findings(contract, rows, official_rows) + _label_findings(contract, rows)


def _row_findings(
    contract: DataContract, rows: list[Record], official_rows: int | None
) -> list[Finding]:
    frame = pd.DataFrame(
        {
            "length": [contract.length(row) for row in rows],
            "inputs": [json.dumps([row[name] for name in contract.inputs]) for row in rows],
        }
    )

    def each_row(message: str) -> Describer:
        return lambda result: [
            Finding(rows[number]["id"], message) for number in result["unexpected_index_list"]
        ]

    checks: list[tuple[expect.Expectation, Describer]] = [
        (
            expect.ExpectTableRowCountToBeBetween(min_value=MIN_ROWS),
            lambda _: [Finding("", f"has only {len(rows)} rows")],
        ),
        (
            expect.ExpectColumnValuesToBeBetween(column="length", max_value=contract.max_length),
            each_row(f"is unusually long: over {contract.max_length} characters"),
        ),
        (
            expect.ExpectColumnValuesToBeUnique(column="inputs"),
            each_row(f"duplicate: another row has the same {' and '.join(contract.inputs)}"),
        ),
    ]
    if official_rows:
        message = f"has {len(rows)} rows, where the official split has {official_rows}"
        size = expect.ExpectTableRowCountToEqual(value=official_rows)
        checks.append((size, lambda _: [Finding("", message)]))
    return _run(frame, checks)


def _label_findings(contract: DataContract, rows: list[Record]) -> list[Finding]:
    counts = Counter(label for row in rows for label in contract.labels_of(row))
    if not counts:
        return [Finding("", "no row has a label")]
    frame = pd.DataFrame(
        {"label": list(counts), "share": [count / counts.total() for count in counts.values()]}
    )
    absent = [label for label in contract.labels if label not in counts]
    commonest, count = counts.most_common(1)[0]
    checks: list[tuple[expect.Expectation, Describer]] = [
        (
            expect.ExpectColumnDistinctValuesToContainSet(
                column="label", value_set=list(contract.labels)
            ),
            lambda _: [Finding("", f"no row has the label {name_some(absent)}")],
        ),
        (
            expect.ExpectColumnMaxToBeBetween(column="share", max_value=MAX_LABEL_SHARE),
            lambda _: [Finding("", f"{commonest} is {count / counts.total():.0%} of the labels")],
        ),
    ]
    return _run(frame, checks)


def _run(frame: pd.DataFrame, checks: list[tuple[expect.Expectation, Describer]]) -> list[Finding]:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("klueflow").add_dataframe_asset("split")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    for number, (expectation, _) in enumerate(checks):
        expectation.meta = {"number": number}
        expectation.catch_exceptions = False
    suite = gx.ExpectationSuite("split", expectations=[expectation for expectation, _ in checks])
    failed = {
        outcome.expectation_config.meta["number"]: outcome.result
        for outcome in batch.validate(suite, result_format="COMPLETE").results
        if not outcome.success and outcome.expectation_config
    }
    return [finding for number in sorted(failed) for finding in checks[number][1](failed[number])]
