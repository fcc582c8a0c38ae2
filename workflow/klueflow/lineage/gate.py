"""Fails a workspace whose results are worse than a baseline's, missing, or stale."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from klueflow.directions import SHARES, direction
from klueflow.engine.objects import ObjectStore
from klueflow.errors import InputError, KlueflowError
from klueflow.files import Record
from klueflow.lineage.contents import Contents
from klueflow.lineage.freshness import Freshness
from klueflow.lineage.generated_causes import walk_of
from klueflow.lineage.paired import OtherScaleError, Paired
from klueflow.lineage.revisions import resolve
from klueflow.lineage.run_log import archive_of
from klueflow.lineage.snapshot import Cell, Run, Snapshot
from klueflow.settings.params import load_params
from klueflow.verdicts import ALPHA

FAILING = ("worse", "missing", "stale", "not checked")


def gate(baseline: str) -> Record:
    judge = Judge(resolve(baseline), resolve())
    checks = [check for pair in judge.before.pairs for check in judge.checks(pair)]
    return {
        "passed": not any(check["status"] in FAILING for check in checks),
        "baseline": judge.before.describe(),
        "settings": judge.settings.model_dump(),
        "checks": checks,
        "cost": {"before": training_cost(judge.before), "after": training_cost(judge.after)},
        "roll_back": roll_back(judge.before),
    }


class Judge:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        before.require_results()
        self.before, self.after, store = before, after, ObjectStore()
        self.settings = load_params(Path("params.yaml")).gate
        self.contents = [Contents(before, store), Contents(after, store)]
        self.freshness = [Freshness(before), Freshness(after)]
        metrics = {
            f"{p.task}.{cell.metric}"
            for s in (before, after)
            for p in s.pairs
            for cell in s.scores(p)
        }
        tasks = {pair.task for pair in before.pairs}
        for key in self.settings.tolerances:
            if (
                "." in key
                and key.split(".")[0] in tasks
                and key not in metrics
                and not key.endswith(".right")
            ):
                raise InputError(f"params.yaml: gate.tolerances.{key}: the task has no such metric")

    def tolerance(self, task: str, metric: str) -> float:
        own = self.settings.tolerances
        shared = self.settings.tolerance / (100 if metric in SHARES else 1)
        return own.get(f"{task}.{metric}", own.get(task, shared))

    def checks(self, pair: Run) -> Iterator[Record]:
        old, new = self.before.scores(pair), self.after.scores(pair)
        stale = [
            f"{side.snapshot.name} is {mark}"
            for side in self.freshness
            if pair in side.snapshot.pairs
            for mark in side.marks(pair)
            if mark.startswith("stale")
        ]
        names = {"task": pair.task, "model": pair.model}
        if stale and not old:
            yield names | {
                "eval_set": "",
                "metric": "",
                "before": None,
                "after": None,
                "status": "stale",
                "reason": stale[0],
            }
        for split in dict.fromkeys(cell.eval_set for cell in old):
            cells = [cell for cell in old if cell.eval_set == split]
            rows = [
                names | cell._asdict() | {"before": old[cell], "after": new.get(cell)}
                for cell in cells
            ]
            if stale or not any(cell in new for cell in cells):
                outcome = (
                    {"status": "stale", "reason": stale[0]} if stale else {"status": "missing"}
                )
                yield from (row | outcome | {"after": None} for row in rows)
            else:
                yield from self._set_checks(pair, split, rows)

    def _set_checks(self, pair: Run, split: str, rows: list[Record]) -> Iterator[Record]:
        moved = [row for row in rows if row["before"] != row["after"]]
        slices = self.settings.slices.get(pair.task, [])
        paired, tests, problem = None, {}, "its metric code is not the installed one"
        try:
            if moved or slices:
                paired = Paired((self.contents[0], pair), (self.contents[1], pair), split)
                tests = paired.metrics() if moved else {}
        except OtherScaleError as error:
            # A rise could hide a loss.
            yield from (row | {"status": "not checked", "reason": str(error)} for row in rows)
            return
        except KlueflowError as error:
            problem = str(error)
        causes: list[Record] = []
        for row in rows:
            if row not in moved:
                yield row | {"status": "same"}
                continue
            if row["after"] is None:
                yield row | {"status": "missing"}
                continue
            own = [
                c.as_json()
                for c in walk_of(self.before, self.after, pair)
                .explain(Cell(split, row["metric"]))
                .causes()
            ]
            causes += [cause for cause in own if cause not in causes]
            yield row | {"causes": own} | self._judge(row, tests.get(row["metric"]), problem)
        for name in slices:
            row = {key: rows[0][key] for key in ("task", "model", "eval_set")} | {
                "slice": name,
                "metric": "",
                "before": None,
                "after": None,
            }
            try:
                if paired is None:
                    raise KlueflowError(problem)
                test = paired.slice(name)
            except KlueflowError as error:
                yield row | {"status": "not checked", "reason": str(error)}
                continue
            if test:
                row |= {"metric": test["metric"], "before": test["a"], "after": test["b"]}
                yield row | {"causes": causes} | self._judge(row, test, "")
            elif split == "dev" or pair in self.before.generated:
                yield row | {"status": "missing", "reason": f"no row of both sides is in {name}"}

    def _judge(self, row: Record, test: Record | None, problem: str) -> Record:
        if row["before"] is None:
            return {"status": "same" if row["after"] is None else "changed"}
        if row["after"] is None:
            return {"status": "missing"}
        measured = test is not None and test["p_value"] is not None
        difference = test["difference"] if test and measured else row["after"] - row["before"]
        gain, tolerance = (
            difference * direction(row["metric"], row["task"]),
            self.tolerance(row["task"], row["metric"]),
        )
        found: Record = {"tolerance": tolerance, "test": test if measured else None}
        if not (test and measured):
            # A loss that cannot be shown to be chance does not pass.
            reason = f"chance could not be ruled in or out: {problem or 'too few rows'}"
            return found | {
                "status": "not checked" if gain < -tolerance else "tolerated",
                "reason": reason,
            }
        if test["p_value"] >= ALPHA:
            return found | {"status": "indistinguishable"}
        if not direction(row["metric"], row["task"]):
            return found | {"status": "changed"}
        return found | {
            "status": "better" if gain > 0 else "worse" if gain < -tolerance else "tolerated"
        }


def training_cost(snapshot: Snapshot) -> Record:
    steps = tokens = 0
    for run in (run for pair in snapshot.trained for run in snapshot.runs(pair)):
        trained = snapshot.manifest(run, "finetune")
        steps += trained.get("steps", 0)
        epochs = trained.get("settings", {}).get("epochs", 0)
        tokens += epochs * snapshot.manifest(run, "align", "train").get("tokens", 0)
    return {"steps": steps, "tokens": tokens}


def roll_back(baseline: Snapshot) -> list[str]:
    if baseline.kind == "run":
        archive = shlex.quote(archive_of(int(baseline.name.partition(":")[2])).as_posix())
        restore = [f"python3 -m zipfile -e {archive} .  # local data and tokenizers are not in it"]
    else:
        paths = "params.yaml dvc.yaml dvc.lock workflow data results"
        restore = [
            f"git restore --source={baseline.commit} --staged --worktree -- {paths}",
            "dvc checkout",
        ]
    return [*restore, "snakemake --cores 8 results/summary.tsv"]
