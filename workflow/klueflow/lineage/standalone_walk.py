"""The walk back from the score of a standalone task."""

from collections.abc import Collection
from typing import TypeVar

from klueflow.base.changes import differing, moves
from klueflow.base.errors import name_some
from klueflow.lineage.causes import Cause, CauseKind, Walk
from klueflow.record.runs import Cell
from klueflow.record.standalone_evaluation import StandaloneEvaluation

# Settings that are told as other causes, or that shape no score.
NOT_PARAMS = ("own", "checkpoint", "server", "private")
MODEL_PARTS: dict[str, CauseKind] = {
    "checkpoint": "checkpoint",
    "tokenizer": "tokenizer",
    "server": "checkpoint",
}

S = TypeVar("S", bound=StandaloneEvaluation)


class StandaloneWalk(Walk[S]):
    def explain(self, cell: Cell) -> "StandaloneWalk[S]":
        scorer = self.sides[1].scorer
        self._settle(scorer, [self._code_of(scorer), *self._scored_inputs()])
        return self

    def _scored_inputs(self) -> list[bool]:
        """For each input of the scoring, whether it differs."""
        maker = self.sides[1].maker
        if not self._moved(maker, "answers"):
            return []
        return [self._settle(maker, self._inputs_of_answers(self.sides[1].default_set))]

    def _inputs_of_answers(self, file: str, without: Collection[str] = ()) -> list[bool]:
        maker = self.sides[1].maker
        before, after = self._given(maker)
        return [
            self._code_of(maker),
            self._file(maker, file),
            self._keys(maker, (before | after).keys() - {*NOT_PARAMS, *without}),
            *map(self._model_part, MODEL_PARTS),
            self._environment(maker),
        ]

    def _keys(self, family: str, keys: Collection[str]) -> bool:
        return self._note_params(*self._given(family), only=keys)

    def _file(self, family: str, name: str) -> bool:
        if change := self._file_change(*(side or {} for side in self._made(family, "source"))):
            detail = f"{self.pair.task} {name}: {change}"
            self._causes.append(Cause("data", detail, name, {"set": name}))
        return bool(change)

    def _model_part(self, part: str) -> bool:
        before, after = (side or {} for side in self._made(self.sides[1].maker, part))
        has_one_hash = before.get("hash", 0) == after.get("hash", 1)
        if before == after or (has_one_hash and not self.exhaustive):
            return False
        changes = moves(*(side | {"files": None, "hash": None} for side in (before, after)))
        files = name_some(differing(before.get("files", {}), after.get("files", {})), 4)
        detail = "; ".join(changes) or f"{files} edited in {after['source']}"
        self._causes.append(Cause(MODEL_PARTS[part], detail))
        return True
