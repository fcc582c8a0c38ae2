"""Checks on a split as a whole: Great Expectations suites. Their findings are warnings."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations import expectations as expect
from great_expectations.data_context.types.base import ProgressBarsConfig

from klueflow.base.errors import name_some
from klueflow.base.files import Record
from klueflow.data.validation.contract import DataContract
from klueflow.data.validation.findings import Finding, Validation

MIN_ROWS = 20
MAX_LABEL_SHARE = 0.9

Describer = Callable[[Record], list[Finding]]
Checks = list[tuple[expect.Expectation, Describer]]


def check_split(
    contract: DataContract,
    result: Validation,
    classes: Sequence[str] | None,
    official_rows: int | None = None,
) -> None:
    """Adds to the result's warnings and suites. `classes` is None for an unlabelled set."""
    rows, found = result.rows, []
    suites = {"rows": _row_checks(contract, rows, official_rows)}
    if classes is not None:
        result.classes.update(name for row in rows for name in contract.classes_of(row))
        if result.classes:
            suites["labels"] = _label_checks(result.classes, classes)
        else:
            found.append(Finding("", "no row has a label"))
    for name, (frame, checks) in suites.items():
        outcome = _run(name, frame, [expectation for expectation, _ in checks])
        result.suites.append(outcome)
        for (_, describe), single in zip(checks, outcome.results, strict=True):
            found += [] if single.success else describe(single.result)
    result.warnings[:0] = result.unmet = found


def _row_checks(
    contract: DataContract, rows: list[Record], official_rows: int | None
) -> tuple[pd.DataFrame, Checks]:
    # Hashes, so that no row's text can reach the Data Docs.
    texts = (json.dumps([row[name] for name in contract.inputs]) for row in rows)
    frame = pd.DataFrame(
        {
            "characters": [contract.length(row) for row in rows],
            "input_hash": [hashlib.sha256(text.encode()).hexdigest()[:24] for text in texts],
        }
    )

    def each_row(message: str) -> Describer:
        return lambda result: [
            Finding(rows[number]["id"], message) for number in result["unexpected_index_list"]
        ]

    checks: Checks = [
        (
            expect.ExpectTableRowCountToBeBetween(min_value=MIN_ROWS),
            lambda _: [Finding("", f"has only {len(rows)} rows")],
        ),
        (
            expect.ExpectColumnValuesToBeBetween(
                column="characters", max_value=contract.max_length
            ),
            each_row(f"is unusually long: over {contract.max_length} characters"),
        ),
        (
            expect.ExpectColumnValuesToBeUnique(column="input_hash"),
            each_row(f"duplicate: another row has the same {' and '.join(contract.inputs)}"),
        ),
    ]
    if official_rows:
        message = f"has {len(rows)} rows, where the official split has {official_rows}"
        size = expect.ExpectTableRowCountToEqual(value=official_rows)
        checks.append((size, lambda _: [Finding("", message)]))
    return frame, checks


def _label_checks(counts: Counter[str], classes: Sequence[str]) -> tuple[pd.DataFrame, Checks]:
    frame = pd.DataFrame(
        {"label": list(counts), "share": [n / counts.total() for n in counts.values()]}
    )
    absent = [name for name in classes if name not in counts]
    commonest, count = counts.most_common(1)[0]
    checks: Checks = [
        (
            expect.ExpectColumnDistinctValuesToContainSet(column="label", value_set=list(classes)),
            lambda _: [Finding("", f"no row has the label {name_some(absent)}")],
        ),
        (
            expect.ExpectColumnMaxToBeBetween(column="share", max_value=MAX_LABEL_SHARE),
            lambda _: [Finding("", f"{commonest} is {count / counts.total():.0%} of the labels")],
        ),
    ]
    return frame, checks


def _run(
    name: str, frame: pd.DataFrame, expectations: list[expect.Expectation]
) -> gx.core.ExpectationSuiteValidationResult:
    """The results come in the order of the expectations."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("klueflow").add_dataframe_asset("split")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    for number, expectation in enumerate(expectations):
        expectation.meta = {"number": number}
        expectation.catch_exceptions = False
    outcome = batch.validate(gx.ExpectationSuite(name, expectations), result_format="COMPLETE")
    outcome.results.sort(
        key=lambda r: r.expectation_config.meta["number"] if r.expectation_config else 0
    )
    for single in outcome.results:
        # Its page renderer cannot print NumPy's numbers.
        if isinstance(observed := single.result.get("observed_value"), np.generic):
            single.result["observed_value"] = observed.item()
    return outcome
