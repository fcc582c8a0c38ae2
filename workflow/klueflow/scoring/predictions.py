"""Reads a predictions file and scores it against gold rows."""

from collections import Counter
from pathlib import Path

from klueflow.errors import InputError, name_some
from klueflow.files import Record
from klueflow.hangul import compose_hangul
from klueflow.scoring.scorer import Score, load_scorer
from klueflow.user_files import parse_json, read_user_text

FAULTS_SHOWN = 20


def read_predictions(path: Path) -> list[Record]:
    lines = []
    # Not splitlines(), which also splits at separators that JSON strings may hold.
    for number, text in enumerate(read_user_text(path).split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = parse_json(text, path, number)
        except InputError as error:
            raise InputError(f"{error}. Predictions are one JSON object per line.") from None
        if not (
            isinstance(line, dict) and isinstance(line.get("id"), str) and "prediction" in line
        ):
            raise InputError(
                f'{path}, line {number}: expected {{"id": "...", "prediction": ...}}, '
                "one object per line, with the id as text"
            )
        lines.append(line | {"prediction": composed(line["prediction"])})
    return lines


def composed(prediction: object) -> object:
    if isinstance(prediction, list):
        return [compose_hangul(item) if isinstance(item, str) else item for item in prediction]
    return compose_hangul(prediction) if isinstance(prediction, str) else prediction


def score_predictions(task: str, gold: list[Record], lines: list[Record], origin: str) -> Score:
    """Scores all of the gold rows, or refuses: a score on some of them would pass for the whole."""
    scorer = load_scorer(task)
    rows = {row["id"]: row for row in gold}
    counts = Counter(line["id"] for line in lines)
    wrong_ids = {
        "missing": [name for name in rows if name not in counts],
        "repeated": [name for name, count in counts.items() if count > 1],
        "unknown": [name for name in counts if name not in rows],
    }
    problems = [
        f"{kind} ids ({len(ids)}): {name_some(ids)}" for kind, ids in wrong_ids.items() if ids
    ]
    faults = [
        f"{line['id']}: {fault}"
        for line in lines
        if line["id"] in rows and (fault := scorer.fault(rows[line["id"]], line))
    ]
    problems += faults[:FAULTS_SHOWN]
    if len(faults) > FAULTS_SHOWN:
        problems.append(f"and {len(faults) - FAULTS_SHOWN} more malformed predictions")
    if problems:
        raise InputError("\n  ".join([f"{origin} cannot be scored:", *problems]))
    by_id = {line["id"]: line for line in lines}
    return scorer.score(gold, [by_id[name] for name in rows])
