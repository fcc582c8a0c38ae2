from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from klueflow.base.shapes import Line
from klueflow.scoring.scorer import Score, Scorer, label_fault
from klueflow.scoring.tally import (
    Tally,
    combined,
    f1_of_classes,
    mean_of_defined,
    means,
    sparse_class_counts,
)

Row = Mapping[str, Any]


def gold_of(row: Row) -> str:
    """A letter, or a label where the row has no options of its own."""
    return str(row["answer"] if "choices" in row else row["label"])


def accuracy(name: str, rows: Sequence[Row], given: Sequence[Any]) -> Tally:
    return means(**{name: (100 * (gold_of(r) == x) for r, x in zip(rows, given, strict=True))})


def macro_f1(name: str, rows: Sequence[Row], given: Sequence[Any]) -> Tally:
    pairs = ([(gold_of(row), answer)] for row, answer in zip(rows, given, strict=True))
    counts = {name: sparse_class_counts(pairs)}
    return Tally(counts, lambda totals: {name: mean_of_defined(f1_of_classes(totals[name]))})


def accuracy_by_subject(name: str, rows: Sequence[Row], given: Sequence[Any]) -> Tally:
    """The plain mean of the subjects' accuracies."""
    subjects = (row.get("subject") or "" for row in rows)
    triples = zip(subjects, map(gold_of, rows), given, strict=True)
    # Of a subject's two counts, the first is its hits. The second is its rows plus its hits.
    counts = sparse_class_counts([(own, own if gold == x else None)] for own, gold, x in triples)

    def finish(totals: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        hits, items = totals[name][:, ::2], totals[name][:, 1::2]
        return {name: mean_of_defined(100 * hits / (items - hits))}

    return Tally({name: counts}, finish)


class ChoiceScorer(Scorer[Any]):
    unanswered_means = "Each is a wrong answer, and no class of its own."
    measures: ClassVar[Mapping[str, Any]] = {"accuracy": accuracy}

    def options(self, row: Row) -> Sequence[str]:
        return self.labels[: len(row["choices"])] if "choices" in row else self.labels

    def fault(self, row: Row, line: Line) -> str | None:
        return label_fault(line["prediction"], self.options(row))

    def _tally(self, rows: Sequence[Row], given: Sequence[Any], suffix: str = "") -> list[Tally]:
        return [count(name + suffix, rows, given) for name, count in self.measures.items()]

    def tally(self, rows: list[Any], lines: list[Line]) -> Tally:
        parts = self._tally(rows, [line["prediction"] for line in lines])
        answered = [line for line in lines if "unanswered" not in line]
        if answered and all("normalised" in line for line in answered):
            parts += self._tally(rows, [line.get("normalised") for line in lines], "_norm")
        if all("as_given" in line for line in lines):
            pairs = zip(map(gold_of, rows), lines, strict=True)
            gains = ((x["as_given"] == gold) - (x["prediction"] == gold) for gold, x in pairs)
            parts.append(means(position_bias=(100 * gain for gain in gains)))
        return combined(*parts)

    def score(self, rows: list[Any], lines: list[Line]) -> Score:
        metrics = self.tally(rows, lines).values()
        constants = {label for row in rows for label in self.options(row)}
        always = [combined(*self._tally(rows, [own] * len(rows))).point() for own in constants]
        best = {name: max(own[name] for own in always) for name in always[0]}
        best |= {f"{name}_norm": value for name, value in best.items() if f"{name}_norm" in metrics}
        return Score(metrics, len(rows), constant=best)

    def is_right(self, row: Row, line: Line) -> bool:
        return bool(line["prediction"] == gold_of(row))


class KobestScorer(ChoiceScorer):
    measures: ClassVar[Mapping[str, Any]] = {"macro_f1": macro_f1, "accuracy": accuracy}


class SubjectScorer(ChoiceScorer):
    measures: ClassVar[Mapping[str, Any]] = {
        "accuracy": accuracy_by_subject,
        "accuracy_by_question": accuracy,
    }


SCORER = ChoiceScorer
