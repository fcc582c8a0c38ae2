"""What the report shows of single examples."""

from collections import Counter
from statistics import fmean

from klueflow.base.files import Record
from klueflow.statistics.systems import System


def confusion_matrix(system: System) -> Record:
    """Summed over the seeds, without the unanswered rows."""
    pairs = (
        pair
        for lines in system.lines
        for row, line in zip(system.rows, lines, strict=True)
        if "unanswered" not in line
        for pair in system.analysis.confusions(row, line)
    )
    counts = Counter(pairs)
    gold, predicted = ({pair[side] for pair in counts} for side in (0, 1))
    if gold >= predicted - {"(none)"} or predicted >= gold:
        gold = predicted = gold | predicted
    return {
        "gold": sorted(gold),
        "predicted": sorted(predicted),
        "counts": [[counts[a, b] for b in sorted(predicted)] for a in sorted(gold)],
    }


def browsable(system: System) -> list[Record]:
    """Right with every seed; borderline if with some, or half right on average; or wrong."""
    view, examples = system.analysis, []
    for number, row in enumerate(system.rows):
        right, lines = system.right[:, number], [seed[number] for seed in system.lines]
        outcome = "right"
        if not right.all():
            credits = (0 if "unanswered" in line else view.credit(row, line) for line in lines)
            partly = right.any() or fmean(credits) >= 0.5
            outcome = "borderline" if partly else "wrong"
        examples.append(
            {
                "id": row["id"],
                "outcome": outcome,
                "seeds_right": int(right.sum()),
                "texts": view.texts(row),
                "marks": view.marks(row),
                "gold": view.drawn_gold(row),
                "predicted": system.drawn_prediction(row, lines[0]),
                **({"unanswered": lines[0]["unanswered"]} if "unanswered" in lines[0] else {}),
            }
        )
    return examples
