"""Measures that several tasks share, from 0 to 100."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean


def f1(right: int, gold: int, predicted: int) -> float:
    return 200 * right / (gold + predicted) if right else 0.0


def accuracy(gold: Sequence[object], predicted: Sequence[object]) -> float:
    return 100 * fmean(a == b for a, b in zip(gold, predicted, strict=True))


def f1_by_class(gold: Sequence[Hashable], predicted: Sequence[Hashable]) -> dict[Hashable, float]:
    """For the classes that occur on either side."""
    right = Counter(a for a, b in zip(gold, predicted, strict=True) if a == b)
    in_gold, in_predicted = Counter(gold), Counter(predicted)
    return {c: f1(right[c], in_gold[c], in_predicted[c]) for c in in_gold | in_predicted}


def macro_f1(gold: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    return fmean(f1_by_class(gold, predicted).values())


def mean_or_none(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def silence(abstained: Sequence[bool], silent_gold: Sequence[bool]) -> dict[str, float | None]:
    """An answer is invented if the right answer was none."""
    invented = sum(gold and not held for held, gold in zip(abstained, silent_gold, strict=True))
    return {"abstention_rate": 100 * fmean(abstained), "invented_answers": float(invented)}
