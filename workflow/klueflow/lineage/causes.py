"""The root causes of a difference, found by walking back from a score through what differs.

The walk stops at any artifact that is equal in both revisions, so an input that changed without
effect is no cause, and an artifact that merely followed from one is never named as one.
"""

import ast
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from textwrap import shorten
from typing import Any

from klueflow.errors import name_some
from klueflow.files import Record, md5
from klueflow.lineage.snapshot import Cell, Run, Snapshot

KINDS = ("data", "tokenizer", "checkpoint", "params", "seed", "code", "environment")
# Keys of a stage's settings that shape none of its output, or that hold hashes of code.
NOT_PARAMS = {"max_unknown_share", "borrowed_code", "selection", "overlap_with"}
VALUE_CHARACTERS = 200

Side = Callable[[Snapshot, Run], Any]


@dataclass(frozen=True)
class Cause:
    kind: str
    detail: str
    # The set's name for data, and the key for params.
    key: str = ""
    facts: Record = field(default_factory=dict, compare=False)

    def as_json(self) -> Record:
        return {"kind": self.kind, "detail": self.detail, **self.facts}


def shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), VALUE_CHARACTERS, placeholder=" …")


def differing(before: Record, after: Record) -> list[str]:
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def flat_environment(manifest: Record) -> Record:
    environment = manifest.get("environment", {})
    return {"device": environment.get("device"), **environment.get("libraries", {})}


class Walk:
    """Gathers the causes for one task and model. An `exhaustive` one lists every changed input."""

    def __init__(
        self, before: Snapshot, after: Snapshot, pair: Run, exhaustive: bool = False
    ) -> None:
        self.snapshots, self.pair, self.exhaustive = (before, after), pair, exhaustive
        self.runs = (pair, pair)
        self._causes: list[Cause] = []
        self._code: set[str] = set()
        # The stages whose output differs, and those among them whose inputs do not.
        self.followed: list[str] = []
        self.unexplained: list[str] = []

    def causes(self) -> list[Cause]:
        found = list(dict.fromkeys(self._causes))
        if files := sorted(self._code):
            found.append(Cause("code", name_some(files, 8), facts={"files": files}))
        return sorted(found, key=lambda cause: KINDS.index(cause.kind))

    def explain(self, cell: Cell) -> "Walk":
        before, after = (snapshot.seeds for snapshot in self.snapshots)
        common = [seed for seed in before if seed in after]
        if before != after:
            self._causes.append(
                Cause(
                    "seed", f"seeds: {before} → {after}", facts={"before": before, "after": after}
                )
            )
            self._environment_of_added_seeds([seed for seed in after if seed not in before])
        for seeds in [(seed, seed) for seed in common] or [(before[0], after[0])]:
            self.runs = (self.pair._replace(seed=seeds[0]), self.pair._replace(seed=seeds[1]))
            self._score(cell)
        return self

    def _both(self, side: Side) -> list[Any]:
        return [
            side(snapshot, run) for snapshot, run in zip(self.snapshots, self.runs, strict=True)
        ]

    def _differs(self, side: Side) -> bool:
        before, after = self._both(side)
        return self.exhaustive or before != after

    def _settle(self, family: str, found: Iterable[bool]) -> bool:
        """Notes a stage whose output differs, given whether each of its inputs does."""
        self.followed.append(family)
        if not any(found):
            self.unexplained.append(self._stage(family))
        return True

    def _stage(self, family: str) -> str:
        return self.runs[1].stage(family)

    def _output(self, kind: str, *names: str) -> Side:
        return lambda snapshot, run: snapshot.outputs.get(
            "/".join([f"results/{kind}", *names]).format(**run._asdict())
        )

    def _score(self, cell: Cell) -> None:
        if self._differs(lambda snapshot, run: snapshot.seed_scores(run).get(cell)):
            name = cell.eval_set
            self._settle(
                "score", [self._code_of("score"), self._gold(name), self._predictions(name)]
            )

    def _gold(self, name: str) -> bool:
        if not self._differs(lambda s, run: s.manifest(run, "align_eval", name).get("gold_sha256")):
            return False
        found = [self._data(name), self._params("align_eval", only={"max_eval"})]
        # Sampling is the only code that shapes the gold.
        return self._settle("align_eval", found if any(found) else [self._code_of("align_eval")])

    def _predictions(self, name: str) -> bool:
        if not self._differs(lambda s, run: s.manifest(run, "predict", name).get("sha256")):
            return False
        found = [self._weights(), self._features(name), self._inventories(), self._embeddings()]
        return self._settle("predict", [*found, self._own_inputs("predict", name)])

    def _weights(self) -> bool:
        if not self._differs(lambda snapshot, run: snapshot.outputs.get(run.path("models"))):
            return False
        aligned = self._differs(self._output("aligned", "{task}/{model}/train"))
        found = [aligned and self._alignment(), self._inventories(), self._embeddings()]
        # It only checks max_length, which acts through the features.
        own = self._own_inputs("finetune", without={"max_length"})
        return self._settle("finetune", [*found, own, self.runs[0].seed != self.runs[1].seed])

    def _embeddings(self) -> bool:
        """The pretrained weights, and the vocabularies that say which token gets which row."""
        moved = any(self._both(lambda s, run: s.manifest(run, "finetune").get("moved_tokens")))
        weights = self._differs(lambda s, run: s.manifest(run, "checkpoint").get("hash"))
        own_vocabulary = moved and self._differs(self._output("checkpoints", "{model}"))
        return any(
            [
                (weights or own_vocabulary) and self._source("checkpoint"),
                moved and self._tokenizer(),
            ]
        )

    def _inventories(self) -> bool:
        """Labels and the like, which come from the training rows and never from the tokenizer."""
        if not self._differs(self._output("vocabularies", "{task}/{model}.json")):
            return False
        return self._settle(
            "align",
            [
                self._training_rows(),
                self._code_of("align"),
                self._params("align", without={"max_length"}),
            ],
        )

    def _alignment(self) -> bool:
        found = [self._training_rows(), self._tokenizer(), self._own_inputs("align", "train")]
        return self._settle("align", found)

    def _training_rows(self) -> bool:
        selects_on_dev = "dev" in self._both(lambda s, run: s.settings(run, "align").get("select"))
        return any([self._data("train"), selects_on_dev and self._data("dev")])

    def _features(self, name: str) -> bool:
        if not self._differs(
            lambda s, run: s.manifest(run, "align_eval", name).get("features_sha256")
        ):
            return False
        found = [self._data(name), self._tokenizer(), self._inventories()]
        return self._settle("align_eval", [*found, self._own_inputs("align_eval", name)])

    def _tokenizer(self) -> bool:
        if not self._differs(
            lambda s, run: s.manifest(run, "align", "train").get("tokenizer_hash")
        ):
            return False
        if self._differs(lambda s, run: s.manifest(run, "tokenizer").get("hash")):
            return self._source("tokenizer")
        # A vocabulary that is trained on the task follows its text.
        found = [self._data("train"), self._params("align", only={"select", "holdout_share"})]
        return self._settle(
            "align", [*found, self._code_of("align"), self._environment("align", "train")]
        )

    def _source(self, family: str) -> bool:
        before, after = self._both(lambda snapshot, run: snapshot.manifest(run, family))
        flat = [
            {k: side.get(k) for k in ("source", "revision")} | side.get("options", {})
            for side in (before, after)
        ]
        changes = [
            f"{key}: {shown(flat[0].get(key))} → {shown(flat[1].get(key))}"
            for key in differing(*flat)
        ]
        if not changes or all(
            side["source"] == flat[0]["source"] and not side["revision"] for side in flat
        ):
            files = self._both(lambda s, run: s.settings(run, family).get("files", {}))
            names = differing(before.get("files", {}), after.get("files", {}))
            if not (self.exhaustive or names):
                names = differing(*files)
            changes += [f"{name_some(names, 4)} edited in {after.get('source')}"] if names else []
        if changes:
            self._causes.append(Cause(family, "; ".join(changes)))
        return self._settle(family, [bool(changes), self._code_of(family)])

    def _data(self, name: str) -> bool:
        if not self._differs(lambda s, run: s.set_manifest(run, "validate", name).get("hash")):
            return False
        family = "validate" if name == "train" else "validate_eval"
        checked = self._both(lambda s, run: s.set_manifest(run, "validate", name))
        raw = self._both(lambda s, run: s.set_manifest(run, "download", name))
        settings = self._both(lambda s, run: s.settings(run, family))
        given = [side.get("sets", {}).get(name, {}) for side in settings]
        changes = []
        if raw[0].get("origin") != raw[1].get("origin"):
            changes.append(f"{raw[0].get('origin')} → {raw[1].get('origin')}")
        elif raw[0].get("sha256") != raw[1].get("sha256"):
            changes.append(f"{raw[1]['origin']} changed")
        for what, sides in {
            "the label set": [side.get("labels") for side in settings],
            "the decisions": [side.get("decisions") for side in given],
            "the reading options": [side.get("reading") for side in given]
            if not changes
            else [0, 0],
            "the spacing errors": [side.get("derived") for side in checked],
        }.items():
            changes += [f"{what} changed"] if sides[0] != sides[1] else []
        if changes:
            rows = f"{checked[0].get('rows')} → {checked[1].get('rows')} rows"
            detail = f"{self.pair.task} {name}: {', '.join(changes)} ({rows})"
            self._causes.append(Cause("data", detail, name, {"set": name}))
        from_dev = "derived" in checked[1] and self._data("dev")
        return self._settle(family, [bool(changes), from_dev, self._code_of(family)])

    def _own_inputs(
        self, family: str, split: str | None = None, without: Iterable[str] = ()
    ) -> bool:
        found = [self._params(family, without=without), self._code_of(family)]
        return any([*found, self._environment(family, split)])

    def _params(
        self, family: str, only: set[str] | None = None, without: Iterable[str] = ()
    ) -> bool:
        before, after = self._both(lambda snapshot, run: snapshot.settings(run, family))
        unused = NOT_PARAMS | set(without)
        if before.get("select") != after.get("select") or after.get("select") != "holdout":
            unused |= {"holdout_share"}
        if before.get("select") != after.get("select"):
            unused |= {"checks_per_epoch"}
        keys = [
            key for key in differing(before, after) if key not in unused and key in (only or {key})
        ]
        return self._note_params(before, after, keys)

    def _note_params(self, before: Record, after: Record, keys: list[str]) -> bool:
        for key in keys:
            values = {"key": key, "before": before.get(key), "after": after.get(key)}
            detail = f"{key}: {shown(values['before'])} → {shown(values['after'])}"
            self._causes.append(Cause("params", detail, key, values))
        return bool(keys)

    def _code_of(self, family: str) -> bool:
        stages = [run.stage(family) for run in self.runs]
        sides = zip(self.snapshots, stages, strict=True)
        files = set(differing(*(snapshot.code_of(stage) for snapshot, stage in sides)))
        settings = self._both(lambda snapshot, run: snapshot.settings(run, family))
        files |= set(differing(*(side.get("borrowed_code", {}) for side in settings)))
        if (
            all(selection := [side.get("selection") for side in settings])
            and selection[0]["code"] != selection[1]["code"]
        ):
            parts = ("/scoring/", "/tokenization/", f"/tasks/{self.pair.task}/")
            files |= {
                p
                for p in differing(*(s.code for s in self.snapshots))
                if any(part in p for part in parts)
            }
        return self._note_code(files)

    def _note_code(self, files: set[str]) -> bool:
        if not self.exhaustive:
            files = {path for path in files if not self._only_comments_differ(path)}
        self._code |= files
        return bool(files)

    def _only_comments_differ(self, path: str) -> bool:
        trees = []
        for snapshot in self.snapshots:
            source = snapshot.tree.read(path)
            if source is None or md5(source) != snapshot.code.get(path):
                return False
            try:
                trees.append(ast.dump(ast.parse(source)))
            except SyntaxError:
                return False
        return trees[0] == trees[1]

    def _environment(self, family: str, split: str | None) -> bool:
        return self._note_environment(*self._both(lambda s, run: s.manifest(run, family, split)))

    def _environment_of_added_seeds(self, seeds: list[int]) -> None:
        before, after = self.snapshots
        earlier = [before.manifest(run, "finetune") for run in before.runs(self.pair)]
        for seed in seeds:
            added = after.manifest(self.pair._replace(seed=seed), "finetune")
            if flat_environment(added) not in map(flat_environment, earlier):
                self._note_environment(earlier[0], added)

    def _note_environment(self, *manifests: Record) -> bool:
        before, after = map(flat_environment, manifests)
        keys = differing(before, after) if all(manifests) else []
        self._causes += [
            Cause("environment", f"{k}: {before.get(k)} → {after.get(k)}") for k in keys
        ]
        return bool(keys)
