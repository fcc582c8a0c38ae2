from math import fsum

from klueflow.base.hangul import compose_hangul
from klueflow.base.shapes import Line, Row
from klueflow.scoring.measures import accuracy, f1
from klueflow.scoring.scorer import Score, Scorer
from klueflow.tasks.wos.spec import SLOTS

ALL_SLOTS = set(SLOTS)


class WosRow(Row):
    utterances: list[str]
    state: list[str]


def filled_slots(state: set[str]) -> set[str]:
    return {"-".join(item.split("-", 2)[:2]) for item in state}


class WosScorer(Scorer[WosRow]):
    unanswered_means = (
        "Each scores 0, also where the state is empty. It leaves no slot empty, and invents none."
    )

    def fault(self, row: WosRow, line: Line) -> str | None:
        state = line["prediction"]
        if not isinstance(state, list):
            return f"expected a list of domain-slot-value texts, found {state!r}"
        odd = (item for item in state if not isinstance(item, str) or item.count("-") < 2)
        return next((f"{item!r} is not domain-slot-value" for item in odd), None)

    def score(self, rows: list[WosRow], lines: list[Line]) -> Score:
        gold = [set(map(compose_hangul, row["state"])) for row in rows]
        states = [line["prediction"] for line in lines]
        predicted = [None if own is None else set(map(compose_hangul, own)) for own in states]
        pairs = [(a, b) for a, b in zip(gold, predicted, strict=True) if b is not None]
        scores = (f1(len(a & b), len(a), len(b)) if a or b else 100.0 for a, b in pairs)
        slot_f1 = fsum(scores) / len(rows)
        filled = [(filled_slots(a), filled_slots(b)) for a, b in pairs]
        empty = fsum(1 - len(b & ALL_SLOTS) / len(SLOTS) for _, b in filled)
        silent = {
            "abstention_rate": 100 * (empty / len(rows)),
            "invented_answers": float(sum(len(b - a) for a, b in filled)),
        }
        return Score(
            {"joint_goal_acc": accuracy(gold, predicted), "slot_micro_f1": slot_f1, **silent},
            len(rows),
        )

    def is_right(self, row: WosRow, line: Line) -> bool:
        return self.score([row], [line]).metrics["joint_goal_acc"] == 100


SCORER = WosScorer
