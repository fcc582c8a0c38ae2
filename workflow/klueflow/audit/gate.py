"""Fails a workspace whose results are worse than a baseline's, missing, or stale."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from klueflow.audit.gate_rules import Rules, newly_collapsed
from klueflow.audit.paired import OtherScaleError, Paired
from klueflow.base.errors import InputError, KlueflowError
from klueflow.base.files import Record
from klueflow.freshness.judgement import Freshness
from klueflow.freshness.reasons import Reason, stale_mark
from klueflow.lineage.contents import Contents
from klueflow.lineage.walks import walk_of
from klueflow.record.dvc.objects import ObjectStore
from klueflow.record.paths import RUN_COMMAND
from klueflow.record.revisions import resolve
from klueflow.record.run_log import archive_of
from klueflow.record.runs import Cell, Run
from klueflow.record.scores import same_score
from klueflow.record.snapshot import Snapshot
from klueflow.settings.params import load_params
from klueflow.statistics.systems import common_ids

FAILING = ("worse", "collapsed", "missing", "stale", "not checked")
BLANK = {"task": "", "model": "", "eval_set": "", "metric": "", "before": None, "after": None}


def gate(baseline: str) -> Record:
    judge = Judge(resolve(baseline), resolve())
    checks = [check for pair in judge.before.pairs for check in judge.checks(pair)]
    if not any(check["status"] == "stale" for check in checks):
        # What the baseline lacks can be stale too.
        stale = _stale(judge.after, judge.freshness[1].against_summary())
        checks += [BLANK | stale] if stale else []
    return {
        "passed": not any(check["status"] in FAILING for check in checks),
        "baseline": judge.before.describe(),
        "settings": judge.settings.model_dump(),
        "checks": checks,
        "cost": {"before": training_cost(judge.before), "after": training_cost(judge.after)},
        "roll_back": roll_back(judge.before),
    }


def _stale(snapshot: Snapshot, reasons: list[Reason]) -> Record:
    marks = stale_mark(reasons)
    return {"status": "stale", "reason": f"{snapshot.name} is {marks[0]}"} if marks else {}


class Judge:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        before.require_results()
        self.before, self.after, store = before, after, ObjectStore()
        self.settings = load_params(Path("params.yaml")).gate
        self.rules = Rules(self.settings)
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
        return self.rules.tolerance(task, metric)

    def checks(self, pair: Run) -> Iterator[Record]:
        old, new = self.before.scores(pair), self.after.scores(pair)
        sides = (side for side in self.freshness if pair in side.snapshot.pairs)
        stale = next(filter(None, (_stale(s.snapshot, s.against_pair(pair)) for s in sides)), {})
        names = {"task": pair.task, "model": pair.model}
        if stale and not old:
            yield BLANK | names | stale
        for split in dict.fromkeys(cell.eval_set for cell in old):
            cells = [cell for cell in old if cell.eval_set == split]
            rows = [
                names | cell._asdict() | {"before": old[cell], "after": new.get(cell)}
                for cell in cells
            ]
            if stale or not any(cell in new for cell in cells):
                yield from (
                    row | (stale or {"status": "missing"}) | {"after": None} for row in rows
                )
            else:
                yield from SetChecks(self, pair, split).of(rows)


class SetChecks:
    """For one task, model and evaluation set, with fresh scores on both sides."""

    def __init__(self, judge: Judge, pair: Run, split: str) -> None:
        self.judge, self.rules, self.pair, self.split = judge, judge.rules, pair, split
        self.snapshots = judge.before, judge.after
        self.sides = before, after = [side.evaluations[pair] for side in self.snapshots]
        self.same_gold = before.gold_hash(split) == after.gold_hash(split)
        self.same_answers = _answer_hashes(judge.before, pair) == _answer_hashes(judge.after, pair)
        self.paired: Paired | None = None
        self.problem = "its metric code is not the installed one"

    def of(self, rows: list[Record]) -> Iterator[Record]:
        slices = self.judge.settings.slices.get(self.pair.task, [])
        is_equal = self.same_gold and self.same_answers and not any(map(self._moved, rows))
        try:
            self._require_common_rows()
            tests = {} if is_equal and not slices else self._test(with_metrics=not is_equal)
        except KlueflowError as error:
            yield from (row | {"status": "not checked", "reason": str(error)} for row in rows)
            return
        checks = [self._metric_check(row, tests.get(row["metric"])) for row in rows]
        every = [cause for check in checks for cause in check.get("causes", ())]
        causes = [cause for place, cause in enumerate(every) if cause not in every[:place]]
        yield from checks
        for name in slices:
            yield from self._slice_check(name, causes)

    def _moved(self, row: Record) -> bool:
        return not self.same_gold or not same_score(row["before"], row["after"])

    def _require_common_rows(self) -> None:
        """A gain on other rows, or equal scores, could hide any loss."""
        if self.same_gold:
            return
        try:
            old, new = (side.system(self.pair, self.split) for side in self.judge.contents)
        except KlueflowError as error:
            raise KlueflowError(
                f"the gold differs, and its rows cannot be matched: {error}"
            ) from None
        if reason := self.rules.too_few_in_common(len(common_ids(old, new)), len(old.rows)):
            raise KlueflowError(reason)

    def _test(self, with_metrics: bool) -> dict[str, Record]:
        first, second = self.judge.contents
        try:
            self.paired = Paired((first, self.pair), (second, self.pair), self.split)
            return self.paired.metrics() if with_metrics else {}
        except OtherScaleError:
            # A rise could hide a loss.
            raise
        except KlueflowError as error:
            self.problem = str(error)
            return {}

    def _metric_check(self, row: Record, test: Record | None) -> Record:
        before, after = self.sides
        is_main = row["metric"] == before.main_metric
        check = row | {"status": "same"}
        if self._moved(row):
            check |= self.rules.verdict(row, test, is_main, self.problem)
            if row["after"] is not None:
                walk = walk_of(*self.snapshots, self.pair).explain(Cell(self.split, row["metric"]))
                check["causes"] = [cause.as_json() for cause in walk.causes()]
        if not is_main:
            return check
        check["detectable_loss"] = self.rules.detectable_loss(
            row, test, after.score(after.runs[0], self.split).n
        )
        if seeds := newly_collapsed(before.collapsed(self.split), after.collapsed(self.split)):
            reason = f"newly collapsed on {self.split}: seed {', '.join(map(str, seeds))}"
            check |= {"status": "collapsed", "seeds": seeds, "reason": reason}
        return check

    def _slice_check(self, name: str, causes: list[Record]) -> Iterator[Record]:
        names = {"task": self.pair.task, "model": self.pair.model, "eval_set": self.split}
        row = BLANK | names | {"slice": name}
        try:
            if self.paired is None:
                raise KlueflowError(self.problem)
            if test := self.paired.slice(name):
                in_baseline = len(self.paired.originals[0].slices[name])
                if reason := self.rules.too_few_in_common(test["n"], in_baseline):
                    raise KlueflowError(f"{name}: {reason}")
        except KlueflowError as error:
            yield row | {"status": "not checked", "reason": str(error)}
            return
        if test:
            row |= {"metric": test["metric"], "before": test["a"], "after": test["b"]}
            yield row | {"causes": causes} | self.rules.verdict(row, test, is_main=False)
        elif self.split == self.sides[0].default_set:
            yield row | {"status": "missing", "reason": f"no row of both sides is in {name}"}


def _answer_hashes(snapshot: Snapshot, pair: Run) -> list[str | None]:
    return list(map(snapshot.outputs.get, snapshot.evaluations[pair].prediction_outputs()))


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
    return [*restore, RUN_COMMAND]
