"""The walk back from a BERTScore or a fact extraction score."""

from collections.abc import Collection
from dataclasses import replace
from difflib import ndiff
from typing import Any

from klueflow.errors import name_some
from klueflow.files import Record
from klueflow.generated import FACTS
from klueflow.lineage.causes import Cause, Walk, differing, shown
from klueflow.lineage.snapshot import Cell, Run, Snapshot

RULES = ("strip_particles", "symmetric", "inverse")
ASKING = ("prompt", "relations")
# Settings that are told as other causes, or that shape no score.
NOT_PARAMS = ("own", "checkpoint", "server", "private")
ANSWERS = "predictions"


def walk_of(before: Snapshot, after: Snapshot, pair: Run, exhaustive: bool = False) -> Walk:
    is_generated = pair in before.generated and pair in after.generated
    return (GeneratedWalk if is_generated else Walk)(before, after, pair, exhaustive)


class _PredictionsWalk(Walk):
    """From a fine-tuned model's predictions, whether or not its own score moved."""

    def _score(self, cell: Cell) -> None:
        self._predictions(cell.eval_set)


class GeneratedWalk(Walk):
    def explain(self, cell: Cell) -> Walk:
        self.entries = [snapshot.generated[self.pair] for snapshot in self.snapshots]
        self.entry = self.entries[1]
        found = [self._stage_code(self.entry.scorer), self._answers()]
        if self.entry.task == FACTS:
            found += [self._notes("hash"), self._rules()]
        self._settle(self.entry.scorer, found)
        return self

    def _stage(self, family: str) -> str:
        return self.entry.stage(family)

    def _made(self, family: str, key: str) -> list[Any]:
        sides = zip(self.snapshots, self.entries, strict=True)
        return [snapshot.made_by(entry, family).get(key) for snapshot, entry in sides]

    def _moved(self, family: str, key: str) -> bool:
        before, after = self._made(family, key)
        return self.exhaustive or before != after

    def _given(self, family: str) -> list[Record]:
        sides = zip(self.snapshots, self.entries, strict=True)
        return [snapshot.document(entry.settings(family)) or {} for snapshot, entry in sides]

    def _keys(self, family: str, keys: Collection[str]) -> bool:
        before, after = self._given(family)
        return self._note_params(before, after, [k for k in differing(before, after) if k in keys])

    def _stage_code(self, family: str) -> bool:
        stage = self.entry.stage(family)
        return self._note_code(set(differing(*(side.code_of(stage) for side in self.snapshots))))

    def _file(self, family: str, name: str) -> bool:
        before, after = (side or {} for side in self._made(family, "source"))
        if before == after:
            return False
        change = f"{after.get('origin')} changed"
        if before.get("origin") != after.get("origin"):
            change = f"{before.get('origin')} → {after.get('origin')}"
        if before.get("sha256") == after.get("sha256") and not self.exhaustive:
            return False
        self._causes.append(
            Cause("data", f"{self.pair.task} {name}: {change}", name, {"set": name})
        )
        return True

    def _notes(self, key: str) -> bool:
        if not self._moved("notes", key):
            return False
        found = [
            self._file("notes", self.entry.eval_set),
            self._keys("notes", ["max_notes", "encoding"]),
        ]
        return self._settle("notes", found if any(found) else [self._stage_code("notes")])

    def _rules(self) -> bool:
        if not self._moved("notes", "rules_hash"):
            return False
        before, after = (side["own"].get("aliases", {}) for side in self._given("notes"))
        if edited := before.get("sha256") != after.get("sha256"):
            detail = f"aliases: {(after or before)['path']} changed"
            self._causes.append(Cause("params", detail, "aliases", {"key": "aliases"}))
        return self._settle(
            "notes", [self._keys("notes", RULES), edited, self._stage_code("notes")]
        )

    def _answers(self) -> bool:
        maker, origins = self.entry.maker, list(map(self._origin, self.snapshots))
        if origins[0] != origins[1]:
            self._causes.append(Cause("checkpoint", " → ".join(origins)))
            return self._settle(maker, [True])
        if not self._moved(maker, "answers"):
            return False
        found = [self._stage_code(maker)]
        if maker == "re_facts":
            return self._settle(maker, [*found, self._notes("questions_hash"), self._fine_tuning()])
        before, after = self._given(maker)
        found += [
            self._file(maker, ANSWERS if self.entry.task == FACTS else self.entry.eval_set),
            self._keys(maker, (before | after).keys() - {*NOT_PARAMS, *ASKING}),
            *map(self._model_part, ("checkpoint", "tokenizer", "server")),
            self._note_environment(
                *({"environment": e} if e else {} for e in self._made(maker, "environment"))
            ),
        ]
        if "own" in after and self.entry.task == FACTS:
            # A file's answers follow which notes there are, and never what they say.
            found.append(self._keys("notes", ["max_notes"]))
        elif self._moved(maker, "prompts_hash") and "prompt" in after:
            found += [self._prompt(before, after), self._notes("questions_hash")]
        return self._settle(maker, found)

    def _origin(self, snapshot: Snapshot) -> str:
        entry = snapshot.generated[self.pair]
        given = snapshot.document(entry.settings(entry.maker)) or {}
        kinds = {"checkpoint": "a checkpoint", "server": "a server", "own": "a file"}
        return next((name for key, name in kinds.items() if key in given), "a fine-tuned model")

    def _prompt(self, before: Record, after: Record) -> bool:
        if edited := before["prompt"] != after["prompt"]:
            lines = ndiff(before["prompt"].splitlines(), after["prompt"].splitlines())
            changed = [f"{line[0]} {shown(line[2:])}" for line in lines if line[0] in "+-"]
            values = {"key": "prompt", "before": before["prompt"], "after": after["prompt"]}
            detail = f"prompt: {name_some(changed, 4) or 'its line ends changed'}"
            self._causes.append(Cause("params", detail, "prompt", values))
        return self._keys(self.entry.maker, ["relations"]) or edited

    def _model_part(self, part: str) -> bool:
        before, after = (side or {} for side in self._made(self.entry.maker, part))
        if before == after or (
            before.get("hash", 0) == after.get("hash", 1) and not self.exhaustive
        ):
            return False
        keys = [key for key in differing(before, after) if key not in ("files", "hash")]
        changes = [f"{key}: {shown(before.get(key))} → {shown(after.get(key))}" for key in keys]
        files = name_some(differing(before.get("files", {}), after.get("files", {})), 4)
        detail = "; ".join(changes) or f"{files} edited in {after['source']}"
        self._causes.append(Cause("checkpoint" if part == "server" else part, detail))
        return True

    def _fine_tuning(self) -> bool:
        before, after = self.snapshots
        walk = _PredictionsWalk(before, after, Run("re", self.pair.model), self.exhaustive)
        walk.explain(Cell("dev", ""))
        self._causes += [
            replace(cause, facts=cause.facts | {"task": "re"}) if cause.kind == "data" else cause
            for cause in walk._causes
        ]
        self._code |= walk._code
        self.followed += walk.followed
        self.unexplained += walk.unexplained
        return bool(walk._causes or walk.followed)
