"""Makes Snakemake schedule exactly the stages that the plan calls stale."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
import psutil
from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, directory
from snakemake.settings.enums import RerunTrigger

from klueflow.engine.cleanup import remove_stale_scores, remove_summary
from klueflow.engine.imports import track_edits
from klueflow.engine.job import run_for_snakemake
from klueflow.engine.lockfile import record, secure_locked_results
from klueflow.engine.pipeline import REPORT_STAGE, SETTINGS_STAGE, SUMMARY_STAGE
from klueflow.engine.plan import Plan
from klueflow.errors import KlueflowError
from klueflow.lineage.run_log import log_run
from klueflow.settings.params import task_settings

USABLE_MEMORY_SHARE = 0.8
LIGHT_JOB_MB = 2000
MODEL_JOB_MB = 4000


@contextmanager
def without_traceback() -> Iterator[None]:
    try:
        yield
    except KlueflowError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None


class Scheduler:
    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        with without_traceback():
            try:
                self.plan = Plan()
            except KlueflowError:
                if not workflow.output_settings.dryrun:
                    remove_summary()
                raise
        # A cluster job reads the Snakefile again, and is told what to run.
        self.stale, recorded = self.plan.check() if workflow.is_main_process else (set(), True)
        if {SETTINGS_STAGE, REPORT_STAGE} & self.stale or not recorded:
            # The start and end hooks do this work, and they only fire if some job runs.
            self.stale |= {SUMMARY_STAGE, REPORT_STAGE}
        self.wanted = {SETTINGS_STAGE}
        self.limits = {
            "cpus": joblib.cpu_count(),
            "mem_mb": int(psutil.virtual_memory().total * USABLE_MEMORY_SHARE / 2**20),
            "gpu_jobs": 1,
        }

    def _configure(self) -> None:
        """These settings do not exist yet while the Snakefile is read."""
        self.workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})
        self.workflow.dag_settings.force_incomplete = True
        if self.workflow.execution_settings:
            # One task's failure stops that task, not hours of other training.
            self.workflow.execution_settings.keep_going = True
        if self.workflow.local_exec:
            if self.workflow.scheduling_settings:
                # With a rate limit, waiting jobs make Snakemake solve its ILP again and again,
                # which takes a fifth of a core from training.
                self.workflow.scheduling_settings.max_jobs_per_timespan = None
            for name, limit in self.limits.items():
                if name not in self.workflow.global_resources:
                    self.workflow.register_resource(name, limit)

    def outputs(self, family: str) -> list[Any]:
        """An output whose name has no suffix is a folder."""
        patterns = self.plan.pipeline.output_patterns(family)
        return [path if "." in path.rsplit("/", 1)[1] else directory(path) for path in patterns]

    def inputs(self, family: str) -> Callable[[Any], list[Any]]:
        pattern = self.plan.pipeline.output_patterns(family)[0]

        def of_job(wildcards: Any) -> list[Any]:
            self._configure()
            output = pattern.format(**wildcards)
            if (name := self.plan.pipeline.owners.get(output)) is None:
                raise WorkflowError(f"{output} belongs to no task, model and seed in params.yaml")
            self.wanted.add(name)
            if name not in self.stale:
                return [ancient(path) for path in self.plan.inputs[name]]
            self.workflow.dag.forcefiles.add(output)
            # Not ancient: Snakemake drops a forced job behind an ancient edge.
            return list(self.plan.inputs[name])

        return of_job

    def stage_name(self, wildcards: Any, output: Any) -> str:
        return self.plan.pipeline.owners[output[0]]

    @property
    def light(self) -> dict[str, Any]:
        return {"cpus": 1, "mem_mb": self._within("mem_mb", LIGHT_JOB_MB)}

    @property
    def heavy(self) -> dict[str, Any]:
        """The resources of a job that runs a model."""
        params = self.plan.params
        return {
            "cpus": lambda w: self._within(
                "cpus", task_settings(params, w.task, w.model)["threads"]
            ),
            "mem_mb": lambda w: self._within("mem_mb", params.models[w.model].memory_mb),
            "gpu_jobs": int(shutil.which("nvidia-smi") is not None),
        }

    def inference(self, family: str) -> dict[str, Any]:
        """The resources of a bertscore or extract job."""
        params = self.plan.params
        entries = params.bertscore if family == "bertscore" else params.facts.systems
        has_gpu = shutil.which("nvidia-smi") is not None
        return {
            "cpus": lambda w: self._within("cpus", entries[w.key].threads),
            "mem_mb": lambda w: self._within(
                "mem_mb", MODEL_JOB_MB if entries[w.key].checkpoint else LIGHT_JOB_MB
            ),
            "gpu_jobs": lambda w: int(has_gpu and bool(entries[w.key].checkpoint)),
        }

    def _within(self, resource: str, wanted: int) -> int:
        """A job that wants more than the machine has runs alone."""
        return min(wanted, self.limits[resource])

    def start(self) -> None:
        repo = self.plan.pipeline.repo
        with without_traceback():
            secure_locked_results(repo)
            remove_stale_scores(self.plan.pipeline, self.stale)
            if SETTINGS_STAGE in self.stale:
                track_edits(repo)
                run_for_snakemake(SETTINGS_STAGE, may_restore=False)
            if not self.plan.settings_are_written():
                raise KlueflowError("params.yaml or a local file changed just now. Run again.")

    def finish(self) -> None:
        with without_traceback():
            if SUMMARY_STAGE in self.wanted and not Path("results/report.html").exists():
                # It follows the summary, and DVC would call a workspace without it out of date.
                run_for_snakemake(REPORT_STAGE)
            if unproven := record(self.plan.pipeline.repo) & self.wanted:
                remove_summary()
                raise KlueflowError(
                    f"inputs of {', '.join(sorted(unproven))} changed during the run. Run again."
                )
            log_run("snakemake")

    def fail(self) -> None:
        remove_summary()
        record(self.plan.pipeline.repo)
