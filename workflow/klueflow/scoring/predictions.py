"""Reads a predictions file and scores it against gold rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from klueflow.base.errors import InputError, name_some
from klueflow.base.files import Record
from klueflow.base.hangul import composed, has_decomposed
from klueflow.base.shapes import Line
from klueflow.base.user_files import read_json_lines
from klueflow.scoring.scorer import Score, Scorer, load_scorer

FAULTS_SHOWN = 20


def read_predictions(path: Path, encoding: str = "utf-8") -> list[Line]:
    lines: list[Any] = []
    for number, line in read_json_lines(path, encoding):
        if not (
            isinstance(line, dict) and type(line.get("id")) in (str, int) and "prediction" in line
        ):
            raise InputError(
                f'{path}, line {number}: expected {{"id": "...", "prediction": ...}}, '
                "one object per line"
            )
        line["id"] = str(line["id"])
        lines.append(composed(line) if has_decomposed(line) else line)
    return lines


def score_predictions(
    task: str, gold: list[Record], lines: list[Line], origin: str, labels: Sequence[str] = ()
) -> Score:
    scorer = load_scorer(task, labels)
    by_id = checked_lines(scorer, gold, lines, origin)
    return score_lines(scorer, gold, [by_id[row["id"]] for row in gold])


def score_lines(scorer: Scorer[Any], gold: list[Record], lines: list[Line]) -> Score:
    """They are checked, and in the order of the gold."""
    score = scorer.score(gold, lines)
    if not (names := {line["id"]: line["unanswered"] for line in lines if "unanswered" in line}):
        return score
    note = (
        f"{len(names):,} rows are unanswered, and count as wrong: {name_some([*names], 5)}. "
        f"{scorer.unanswered_means}"
    )
    return replace(score, notes=[note, *score.notes], reasons=names)


def id_problems(gold: Sequence[str], given: Sequence[str], missing: bool = True) -> list[str]:
    counts, known = Counter(given), set(gold)
    wrong = {
        "missing": [name for name in gold if missing and name not in counts],
        "repeated": [name for name, count in counts.items() if count > 1],
        "unknown": [name for name in counts if name not in known],
    }
    return [f"{kind} ids ({len(ids)}): {name_some(ids)}" for kind, ids in wrong.items() if ids]


def checked_lines(
    scorer: Scorer[Any], gold: list[Record], lines: list[Line], origin: str
) -> dict[str, Line]:
    """A line for every gold row, or a refusal: a score on some would pass for the whole."""
    lines, rows = list(map(scorer.respelled, lines)), {row["id"]: row for row in gold}
    problems = id_problems(list(rows), [line["id"] for line in lines])
    faults = [
        f"{line['id']}: {fault}"
        for line in lines
        if line["id"] in rows
        and not (scorer.unanswered_means and "unanswered" in line and line["prediction"] is None)
        and (fault := scorer.fault(rows[line["id"]], line))
    ]
    problems += faults[:FAULTS_SHOWN]
    if len(faults) > FAULTS_SHOWN:
        problems.append(f"and {len(faults) - FAULTS_SHOWN} more malformed predictions")
    if problems:
        raise InputError("\n  ".join([f"{origin} cannot be scored:", *problems]))
    return {line["id"]: line for line in lines}
