"""Which way each metric is better, and the values that it can take."""

import math

# 1 where more is better, as for all others. Abstaining is neither good nor bad in itself.
DIRECTIONS = {"invented_answers": -1, "abstention_rate": 0}
RANGES = {"invented_answers": (0, math.inf), "pearsonr": (-100, 100)}


def direction(metric: str) -> int:
    return DIRECTIONS.get(metric, 1)


def value_range(metric: str) -> tuple[float, float]:
    return RANGES.get(metric, (0, 100))
