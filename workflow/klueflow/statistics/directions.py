"""Which way each metric is better, and the values that it can take."""

import math

COUNTED = ("invented_answers", "invented_triples", "ungrounded_triples")
SHARES = ("kobertscore_f1", "kobertscore_precision", "kobertscore_recall")
# 1 where more is better, as for all others. Abstaining is neither good nor bad in itself.
DIRECTIONS = {**dict.fromkeys(COUNTED, -1), "abstention_rate": 0, "position_bias": 0}
RANGES = {
    **dict.fromkeys(COUNTED, (0, math.inf)),
    **dict.fromkeys(SHARES, (0, 1)),
    **dict.fromkeys(("pearsonr", "position_bias"), (-100, 100)),
}


def direction(metric: str, task: str | None = None) -> int:
    # Fact extraction counts abstentions only where silence is right.
    return 1 if (task, metric) == ("facts", "abstention_rate") else DIRECTIONS.get(metric, 1)


def value_range(metric: str) -> tuple[float, float]:
    return RANGES.get(metric, (0, 100))


def places(metric: str) -> int:
    """The decimals that people are shown."""
    return 4 if metric in SHARES else 2
