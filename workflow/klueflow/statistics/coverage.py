"""How accurate a system is on the rows that it is surest of."""

import numpy as np

from klueflow.base.files import Record
from klueflow.scoring.scorer import is_number
from klueflow.statistics.systems import System

STEPS = 20


def coverage(system: System) -> list[list[Record]]:
    """For each seed. Empty unless every answered row has a `confidence`."""
    curves = []
    for lines, right in zip(system.lines, system.right, strict=True):
        # An unanswered row is kept only where all are.
        sure = [0.0 if "unanswered" in line else line.get("confidence") for line in lines]
        if not (all(map(is_number, sure)) and any(sure)):
            return []
        curves.append(_curve(np.array(sure), right))
    return curves


def _curve(sure: np.ndarray, right: np.ndarray) -> list[Record]:
    """From all rows down to the surest. Rows of equal confidence are kept or left together."""
    places = np.arange(STEPS) * len(sure) // STEPS
    return [
        {
            "confidence": float(threshold),
            "n": int((kept := sure >= threshold).sum()),
            "kept": round(100 * float(kept.mean()), 2),
            "right": round(100 * float(right[kept].mean()), 2),
        }
        for threshold in np.unique(np.sort(sure)[places])
    ]
