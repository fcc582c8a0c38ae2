"""Makes Snakemake schedule exactly the stages that the plan calls stale."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import joblib
import psutil
from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, directory
from snakemake.settings.enums import RerunTrigger

from klueflow.base.errors import FULL_DISK, KlueflowError, is_full_disk
from klueflow.engine.attempts import forget_failures
from klueflow.engine.cleanup import (
    remove_stale_scores,
    remove_summary,
    set_replies_aside,
    settle_idle,
)
from klueflow.engine.families import families
from klueflow.engine.git_ignores import keep_from_git
from klueflow.engine.gpus import SHARED, torch_is_cpu_only, visible_gpus
from klueflow.engine.job import run_for_snakemake
from klueflow.engine.lockfile import record, secure_locked_results
from klueflow.engine.needs import MODEL_JOB_MB, Needs, needs_of
from klueflow.engine.ownership import sole_owner
from klueflow.engine.plan import Plan
from klueflow.engine.trials import RULE, TRAIT, Jobs, runs_in_trials, trial_family, trial_name
from klueflow.record.dvc.mismatch import mismatched_imports
from klueflow.record.dvc.pipeline import REPORT_STAGE, SETTINGS_STAGE, SUMMARY_STAGE, open_repo
from klueflow.record.paths import REPORT
from klueflow.record.run_log import log_run

USABLE_MEMORY_SHARE = 0.8


@contextmanager
def without_traceback() -> Iterator[None]:
    try:
        yield
    except KlueflowError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    except Exception as error:
        if is_full_disk(error):
            raise SystemExit(f"error: {FULL_DISK}") from None
        raise


class Scheduler:
    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        # A plan makes very many small objects, and next to no garbage.
        gc.set_threshold(100_000)
        self._held = ExitStack()
        # A cluster job reads the Snakefile again, and is told what to run.
        is_main = workflow.is_main_process
        writes = is_main and not workflow.output_settings.dryrun
        with without_traceback():
            repo = open_repo()
            if writes:
                self._held.enter_context(sole_owner(repo))
                keep_from_git()
            if is_main and (mismatch := mismatched_imports(repo)):
                raise mismatch
            try:
                self.plan = Plan(repo)
                self.stale, recorded = self.plan.check() if is_main else (set(), True)
            except KlueflowError:
                if writes:
                    remove_summary()
                raise
        if {SETTINGS_STAGE, REPORT_STAGE} & self.stale or not recorded:
            # The start and end hooks do this work, and they only fire if some job runs.
            self.stale |= {SUMMARY_STAGE, REPORT_STAGE}
        self.wanted = {SETTINGS_STAGE}
        self._families = dict(families())
        # The family whose stages each rule's jobs belong to.
        self._owners = dict(self._families)
        for own in (own for own in families().values() if TRAIT in own.traits):
            trials = trial_family(own)
            self._families[trials.name], self._owners[trials.name] = trials, own
        # The settings have no rule: `start` writes them.
        self.families = [
            own for own in self._families.values() if own.is_launched and own.name != SETTINGS_STAGE
        ]
        self.gpus = visible_gpus()
        self.limits = {
            "cpus": joblib.cpu_count(),
            "mem_mb": int(psutil.virtual_memory().total * USABLE_MEMORY_SHARE / 2**20),
            "gpu_jobs": max(len(self.gpus), 1),
        }

    def _configure(self) -> None:
        """These settings do not exist yet while the Snakefile is read."""
        self.workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})
        self.workflow.dag_settings.force_incomplete = True
        if self.workflow.execution_settings:
            # One task's failure stops that task, not hours of other training.
            self.workflow.execution_settings.keep_going = True
        if self.workflow.local_exec:
            if self.workflow.is_main_process:
                os.environ[SHARED] = " ".join(self.gpus)
            if self.workflow.scheduling_settings:
                # With a rate limit, waiting jobs make Snakemake solve its ILP again and again,
                # which takes a fifth of a core from training.
                self.workflow.scheduling_settings.max_jobs_per_timespan = None
            for name, limit in self.limits.items():
                if name not in self.workflow.global_resources:
                    self.workflow.register_resource(name, limit)

    def outputs(self, family: str) -> list[Any]:
        """An output whose name has no suffix is a folder."""
        patterns = self._families[family].outputs
        return [path if "." in path.rsplit("/", 1)[1] else directory(path) for path in patterns]

    def inputs(self, family: str) -> Callable[[Any], list[Any]]:
        def of_job(wildcards: Any) -> list[Any]:
            self._configure()
            self.wanted.add(name := self._job(family, wildcards))
            if name not in self.stale:
                return [ancient(path) for path in self.plan.inputs[name]]
            self.workflow.dag.forcefiles.add(self._families[family].outputs[0].format(**wildcards))
            # Not ancient: Snakemake drops a forced job behind an ancient edge.
            earlier = list(self.plan.inputs[name])
            if runs_in_trials(name) and not wildcards.get("job"):
                jobs = Jobs.planned(self.plan.freshness, name)
                earlier += [jobs.note(job).as_posix() for job in jobs.due()]
            return earlier

        return of_job

    def stage_name(self, wildcards: Any, output: Any) -> str:
        if job := wildcards.get("job"):
            return trial_name(self._job(RULE, wildcards), job)
        return self.plan.declared.owners[output[0]]

    def _job(self, family: str, wildcards: Any) -> str:
        """The stage that it runs, or that it is a trial of."""
        output = self._owners[family].outputs[0].format(**wildcards)
        if (name := self.plan.declared.owners.get(output)) is None:
            raise WorkflowError(f"{output} belongs to no task, model and seed in params.yaml")
        return name

    def resources(self, family: str) -> dict[str, Any]:
        def needs(wildcards: Any) -> Needs:
            deps = self.plan.declared.stages[self._job(family, wildcards)].deps
            found, model = needs_of(deps, self.plan.settings.__getitem__), wildcards.get("model")
            if job := wildcards.get("job"):
                own = Jobs(dict.fromkeys(deps), self.plan.settings.__getitem__).settings[job]
                found = Needs(own["threads"], MODEL_JOB_MB, gpu=True)
            if found.gpu and model:
                return found._replace(memory_mb=self.plan.params.models[model].memory_mb)
            return found

        # A job on a GPU mostly waits for it, so a lack of cores must not leave one idle.
        waits = bool(self.gpus) and not torch_is_cpu_only()
        return {
            "cpus": lambda w: (
                0 if waits and needs(w).gpu else self._within("cpus", needs(w).threads)
            ),
            "mem_mb": lambda w: self._within("mem_mb", needs(w).memory_mb),
            "gpu_jobs": lambda w: int(bool(self.gpus) and needs(w).gpu),
            # Slurm's name.
            "cpus_per_task": lambda w: needs(w).threads,
        }

    def _within(self, resource: str, wanted: int) -> int:
        """A job that wants more than the machine has runs alone. A cluster has other machines."""
        return min(wanted, self.limits[resource]) if self.workflow.local_exec else wanted

    def start(self) -> None:
        repo = self.plan.pipeline.repo
        with without_traceback():
            secure_locked_results(repo)
            remove_stale_scores(self.plan.declared, self.stale)
            set_replies_aside(self.plan.declared, self.stale)
            if SETTINGS_STAGE in self.stale:
                run_for_snakemake(SETTINGS_STAGE, may_restore=False)
            if not self.plan.settings_are_written():
                raise KlueflowError("params.yaml or a local file changed just now. Run again.")
            settle_idle(self.plan.declared)

    def finish(self) -> None:
        with without_traceback():
            if SUMMARY_STAGE in self.wanted and not Path(REPORT).exists():
                # It follows the summary, and DVC would call a workspace without it out of date.
                run_for_snakemake(REPORT_STAGE)
            if unproven := record(self.plan.pipeline.repo) & self.wanted:
                remove_summary()
                raise KlueflowError(
                    f"inputs of {', '.join(sorted(unproven))} changed during the run. Run again."
                )
            log_run("snakemake")
            if SUMMARY_STAGE in self.wanted:
                forget_failures()

    def fail(self) -> None:
        with without_traceback():
            remove_summary()
            record(self.plan.pipeline.repo)
