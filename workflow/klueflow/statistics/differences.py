"""Where two systems differ: a paired test on each slice."""

from collections.abc import Iterable

import numpy as np

from klueflow.base.files import Record
from klueflow.statistics.bootstrap import paired_test
from klueflow.statistics.systems import MIN_UNITS, System, common_ids, estimate_slice
from klueflow.statistics.verdicts import judged

KEPT = ("slice", "metric", "n", "a", "b", "difference", "ci_low", "ci_high", "p_holm", "verdict")


def slice_differences(a: System, b: System, names: Iterable[str]) -> list[Record]:
    """B minus A, on the rows that are in a slice for both. Holm's correction is across these."""
    ids = common_ids(a, b)
    has_same_rows = [*a.content] == ids == [*b.content]
    pair = [a, b] if has_same_rows else [a.on_rows(ids), b.on_rows(ids)]
    tests = []
    for name in (name for name in names if name in a.slices and name in b.slices):
        of_a, of_b = ({own.rows[row]["id"] for row in own.slices[name]} for own in (a, b))
        rows = np.flatnonzero([own in of_a and own in of_b for own in ids])
        if len({pair[0].units[row] for row in rows}) < MIN_UNITS:
            continue
        if has_same_rows and of_a == of_b:
            first, second = a.slice_estimates[name], b.slice_estimates[name]
        else:
            first, second = estimate_slice(pair, name, rows)
        about = {"slice": name, "metric": a.slice_metric(name), "n": len(rows)}
        tests.append(about | paired_test(first, second))
    return [{key: test[key] for key in KEPT} for test in judged(tests)]
