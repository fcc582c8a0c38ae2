"""What changed in the notes or the pairs of two revisions, and what that did to each."""

from klueflow.files import Record
from klueflow.generated import BERTSCORE, MAIN_METRICS
from klueflow.statistics.systems import System

# Less than this is rounding.
LEAST_MOVE = 1e-4


def row_changes(before: System, after: System) -> dict[str, list[str]]:
    """Ids. A pair is rewritten if its candidate changed."""

    def parts(system: System) -> dict[str, Record]:
        view = system.analysis
        return {
            row["id"]: {
                "retyped": view.texts(row),
                "relabelled": view.drawn_gold(row),
                "rewritten": line.get("candidate"),
            }
            for row, line in zip(system.rows, system.lines[0], strict=True)
        }

    old, new = parts(before), parts(after)
    kinds = ("retyped", "rewritten" if after.task == BERTSCORE else "relabelled")
    return {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        **{k: [n for n in new if n in old and old[n][k] != new[n][k]] for k in kinds},
    }


def credits(system: System, place: int) -> dict[str, float]:
    """By id, for one seed: a pair's F1, or whether a note is wholly right."""
    if system.task == BERTSCORE:
        return {name: line[MAIN_METRICS[BERTSCORE]] for name, line in system.seeds[place].items()}
    return {row["id"]: float(r) for row, r in zip(system.rows, system.right[place], strict=True)}


def effect(old: dict[str, float], new: dict[str, float], task: str) -> Record:
    """The largest moves come first."""
    moves = {name: new[name] - old[name] for name in new if name in old}
    moved = sorted((n for n in moves if abs(moves[n]) > LEAST_MOVE), key=lambda n: -abs(moves[n]))
    down, up = ("fell", "rose") if task == BERTSCORE else ("right_to_wrong", "wrong_to_right")
    return {down: [n for n in moved if moves[n] < 0], up: [n for n in moved if moves[n] > 0]}


def example_view(system: System | None, name: str) -> Record:
    """None where it has no such example."""
    if not (system and (row := next((row for row in system.rows if row["id"] == name), None))):
        return dict.fromkeys(("raw", "prediction", "credit"))
    lines = [seed[name] for seed in system.seeds]
    credit = [credits(system, place)[name] for place in range(len(lines))]
    if system.task == BERTSCORE:
        return {"raw": row["references"], "prediction": lines[0]["candidate"], "credit": credit[0]}
    return {
        "raw": {key: row[key] for key in ("text", "triples")},
        "prediction": [{k: line[k] for k in ("output", "triples") if k in line} for line in lines],
        "credit": ", ".join("right" if right else "wrong" for right in credit),
    }
