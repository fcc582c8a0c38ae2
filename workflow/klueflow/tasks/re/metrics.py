from statistics import fmean

import numpy as np

from klueflow.files import Record
from klueflow.scoring.measures import f1, silence
from klueflow.scoring.scorer import Score, Scorer, is_number, label_fault

NO_RELATION = "no_relation"


def area_under_precision_recall(is_gold: np.ndarray, confidence: np.ndarray) -> float:
    """By trapezoids, from precision 1 at recall 0. This is not average precision."""
    order = np.argsort(-confidence, kind="stable")
    last_of_ties = np.flatnonzero(np.diff(confidence[order], append=-np.inf))
    right = np.cumsum(is_gold[order])[last_of_ties]
    precision, recall = right / (last_of_ties + 1), right / right[-1]
    return 100 * float(np.trapezoid(np.r_[1, precision], np.r_[0, recall]))


class ReScorer(Scorer):
    def respelled(self, line: Record) -> Record:
        given = line.get("probabilities")
        if isinstance(given, dict):
            spelled = {self.spell(label): value for label, value in given.items()}
            # Two spellings of one label stay apart, and are refused.
            line = line | {"probabilities": spelled if len(spelled) == len(given) else given}
        return super().respelled(line)

    def fault(self, row: Record, line: Record) -> str | None:
        if problem := label_fault(line["prediction"], self.labels):
            return problem
        probabilities = line.get("probabilities")
        if not isinstance(probabilities, dict):
            return 'auprc needs "probabilities", an object that maps each label to a number'
        if odd := sorted(probabilities.keys() ^ set(self.labels)):
            return f"probabilities has missing or unknown labels: {', '.join(odd)}"
        return (
            None if all(map(is_number, probabilities.values())) else "a probability is not a number"
        )

    def score(self, rows: list[Record], lines: list[Record]) -> Score:
        gold = np.array([row["label"] for row in rows])
        predicted = np.array([line["prediction"] for line in lines])
        related = gold != NO_RELATION
        counts = (related & (gold == predicted), related, predicted != NO_RELATION)
        absent = [label for label in self.labels if label not in gold]
        auprc = fmean(
            area_under_precision_recall(
                gold == label,
                np.array([line["probabilities"][label] for line in lines], dtype=float),
            )
            for label in self.labels
            if label not in absent
        )
        notes = (
            [f"auprc leaves out classes with no gold row: {', '.join(absent)}"] if absent else []
        )
        if NO_RELATION not in self.labels:
            notes.append(f"no label is spelled {NO_RELATION}, so every class counts as a relation")
        micro_f1 = f1(*(int(count.sum()) for count in counts))
        silent = silence((predicted == NO_RELATION).tolist(), (~related).tolist())
        return Score({"micro_f1": micro_f1, "auprc": auprc, **silent}, len(rows), notes)


SCORER = ReScorer
