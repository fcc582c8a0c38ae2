"""Splits the effect of several changes, by running the earlier revision with one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from klueflow.audit.sandbox import Sandbox
from klueflow.audit.why import Comparison, inputs_of
from klueflow.base.errors import InputError, KlueflowError
from klueflow.base.files import Record, read_document, write_document
from klueflow.freshness.judgement import Freshness
from klueflow.lineage.causes import Cause
from klueflow.record import paths
from klueflow.record.artifacts import Artifacts
from klueflow.record.dvc.objects import ObjectStore
from klueflow.record.revisions import WORKSPACE, resolve
from klueflow.record.runs import TASK_CODE, Cell, Run
from klueflow.record.snapshot import Snapshot

RERUN = ("validate", "validate_eval", "gold", "align", "align_eval", "finetune", "predict", "score")
# Settings that come and go with another.
BUNDLED = {
    "select": ("selection", "checks_per_epoch", "holdout_share", "select_metric", "patience"),
    "select_metric": ("selection",),
}
ONLY_IF_SET = {"selection", "select_metric", "patience", "keep_head", "store_as"}


@dataclass(frozen=True)
class Variant:
    pair: Run
    # An input as `inputs_of` names it. With "environment" nothing changes, and all is rerun here.
    changed: str
    trains: bool
    reuses_cache: bool


class Attribution:
    """Make one, look at its `cost`, then `run` it."""

    def __init__(
        self, before: str, after: str = WORKSPACE, task: str | None = None, model: str | None = None
    ) -> None:
        comparison = Comparison(resolve(before), resolve(after), task, model)
        self.before, self.after, self.store = comparison.before, comparison.after, ObjectStore()
        self.cells: dict[Run, dict[Cell, list[str]]] = {}
        self.variants: list[Variant] = []
        self.left_out: list[str] = []
        for pair in comparison.pairs:
            walks = {cell: walk.causes() for cell, *_, walk in comparison.moved(pair)}
            if not (mixed := {cell: c for cell, c in walks.items() if len(inputs_of(c)) > 1}):
                continue
            if pair not in self.before.trained or pair not in self.after.trained:
                self.left_out.append(str(pair))
                continue
            for snapshot in (self.before, self.after):
                for mark in Freshness(snapshot).marks(pair):
                    if mark.startswith("stale"):
                        raise InputError(
                            f"{pair} at {snapshot.name} cannot be rerun, as it is {mark}"
                        )
            self.cells[pair] = {cell: inputs_of(causes) for cell, causes in mixed.items()}
            causes = [cause for listed in mixed.values() for cause in listed]
            # Cached results come from either environment, which would blur every share.
            reuse = "environment" not in inputs_of(causes)
            for name in inputs_of(causes):
                trains = any(self._trains(pair, c) for c in causes if inputs_of([c]) == [name])
                self.variants.append(Variant(pair, name, trains or not reuse, reuse))

    def _trains(self, pair: Run, cause: Cause) -> bool:
        if cause.kind == "data":
            return cause.key == "train" or self.before.settings(pair, "align")["select"] == "dev"
        if cause.kind == "params":
            return any(cause.key in self.after.settings(pair, f) for f in ("align", "finetune"))
        if cause.kind == "code":
            run = self.after.runs(pair)[0]
            families = ("validate", "align", "finetune")
            used = {path for f in families for path in self.after.code_of(run.stage(f))}
            return bool(used & set(cause.facts["files"])) or "selection" in self.after.settings(
                pair, "finetune"
            )
        return True

    def _side(self, variant: Variant, *kinds: str) -> Snapshot:
        return self.after if variant.changed in kinds else self.before

    def cost(self) -> Record:
        """At most. A variant that the cache has seen is restored instead."""
        finetunes = steps = tokens = 0
        for variant in (variant for variant in self.variants if variant.trains):
            sides, pair = (self.before, self.after), variant.pair
            seeds = len(self._side(variant, "seed").seeds)
            epochs = max(side.settings(pair, "finetune")["epochs"] for side in sides)
            aligned = [side.manifest(pair, "align", "train") for side in sides]
            batch = min(side.settings(pair, "finetune")["batch_size"] for side in sides)
            finetunes += seeds
            steps += seeds * epochs * -(-max(entry["examples"] for entry in aligned) // batch)
            tokens += seeds * epochs * max(entry["tokens"] for entry in aligned)
        names = [f"{variant.pair} {variant.changed}" for variant in self.variants]
        return {
            "variants": names,
            "finetunes": finetunes,
            "steps": steps,
            "tokens": tokens,
            "left_out": self.left_out,
        }

    def run(self) -> list[Record]:
        scores: dict[tuple[Run, str], dict[Cell, float | None]] = {}
        failures: dict[tuple[Run, str], str] = {}
        for variant in self.variants:
            try:
                with TemporaryDirectory(prefix="klueflow-") as scratch:
                    scores[variant.pair, variant.changed] = self._score(variant, Path(scratch))
            except KlueflowError as error:
                failures[variant.pair, variant.changed] = str(error)
        return list(self._shares(scores, failures))

    def _shares(
        self,
        scores: dict[tuple[Run, str], dict[Cell, float | None]],
        failures: dict[tuple[Run, str], str],
    ) -> Iterator[Record]:
        for pair, cells in self.cells.items():
            for cell, inputs in cells.items():
                old, new = self.before.scores(pair)[cell], self.after.scores(pair)[cell]
                alone = {name: scores.get((pair, name), {}).get(cell) for name in inputs}
                # The other variants also ran in this environment, so they are measured from there.
                base = scores.get((pair, "environment"), {cell: old}).get(cell)
                shares = {
                    n: _minus(v, old if n == "environment" else base) for n, v in alone.items()
                }
                yield {
                    "task": pair.task,
                    "model": pair.model,
                    **cell._asdict(),
                    "before": old,
                    "after": new,
                    "shares": [
                        {
                            "input": n,
                            "score": alone[n],
                            "share": shares[n],
                            "error": failures.get((pair, n)),
                        }
                        for n in inputs
                    ],
                    "remainder": _minus(
                        _minus(new, old), sum(share or 0 for share in shares.values())
                    ),
                }

    def _score(self, variant: Variant, folder: Path) -> dict[Cell, float | None]:
        pair, seeds = variant.pair, self._side(variant, "seed").seeds
        cache = self.store.folder if variant.reuses_cache else None
        sandbox = Sandbox(folder, self._side(variant, "code"), pair, seeds, cache)
        data = Artifacts(self._side(variant, "data"), self.store)
        for family, side in (("download", "train"), ("download_eval", "dev")):
            data.copy(paths.raw(pair.task, side), folder)
            data.copy(pair.manifest_path(family), folder)
        for kind in ("tokenizer", "checkpoint"):
            # With equal sources, a difference in these comes from the code that fetches them.
            same_source = self.before.settings(pair, kind) == self.after.settings(pair, kind)
            source = self._side(variant, "code" if same_source else kind)
            Artifacts(source, self.store).copy(paths.result(f"{kind}s", pair.model), folder)
        settings = {family: self._settings(variant, family) for family in RERUN}
        size = settings["align_eval"]["max_eval"]
        settings["gold"] |= {"sizes": [size]}
        settings["score"] |= {"overlap_with": [], "max_eval": size}
        # An earlier release's code has fewer stages.
        rerun = [f for f in RERUN if f in self._side(variant, "code").evaluations[pair].families]
        for family in rerun:
            sandbox.set_settings(pair, family, settings[family])
        write_document(folder / paths.overlap(pair.task), {"sets": {}})
        runs = [pair._replace(seed=seed) for seed in seeds]
        sandbox.run(dict.fromkeys(run.stage(family) for family in rerun for run in runs))
        means = {}
        for cell in self.cells[pair]:
            files = [folder / run.path("scores") / f"{cell.eval_set}.json" for run in runs]
            values = [
                read_document(path).get(cell.metric) if path.exists() else None for path in files
            ]
            known = [value for value in values if value is not None]
            means[cell] = fmean(known) if len(known) == len(values) else None
        return means

    def _settings(self, variant: Variant, family: str) -> Record:
        old, new = (side.settings(variant.pair, family) for side in (self.before, self.after))
        key = variant.changed.removeprefix("params:")
        if variant.changed == "code":
            # New code may read settings that the old did not have.
            taken = {TASK_CODE} | (new.keys() - old.keys() - ONLY_IF_SET)
        elif variant.changed == "data":
            taken = new.keys() - {TASK_CODE} if family.startswith("validate") else set()
        else:
            taken = {key, *BUNDLED.get(key, ())} if key != variant.changed else set()
        kept = {k: v for k, v in old.items() if k not in taken}
        return kept | {k: new[k] for k in taken if k in new}


def _minus(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a - b
