"""Runs one stage for either engine. A job takes no repository lock."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dvc.repo import Repo
from dvc.stage import PipelineStage

from klueflow.engine.cleanup import (
    prune,
    remove,
    remove_resume_point,
    remove_stale_scores,
    remove_summary,
)
from klueflow.engine.gpus import gpu_for
from klueflow.engine.integrity import refuse_damaged
from klueflow.engine.lockfile import read_lock, secure_locked_results
from klueflow.engine.pipeline import (
    REPORT_STAGE,
    SETTINGS_FOLDER,
    SETTINGS_STAGE,
    SUMMARY_STAGE,
    Pipeline,
    open_repo,
)
from klueflow.engine.receipts import cached_result, input_key, proof, store
from klueflow.errors import KlueflowError
from klueflow.files import Record
from klueflow.lineage.run_log import log_run

# Those that follow nothing but the settings.
FIRST_STAGES = ("download", "tokenizer", "checkpoint", "notes", "bertscore@")


def snapshot(repo: Repo, name: str) -> tuple[PipelineStage, Record]:
    pipeline = Pipeline(repo)
    if name not in pipeline.stages:
        raise KlueflowError(f"{name} left params.yaml during the run. Run again.")
    if name in (SETTINGS_STAGE, SUMMARY_STAGE):
        # Early too, since some stages depend on a whole folder of outputs.
        prune(pipeline)
    stage = pipeline.stages[name]
    if (inputs := pipeline.inputs_now(stage)) is None:
        missing = [dep.def_path for dep in stage.deps if not dep.exists]
        raise KlueflowError(f"{name} lacks its inputs {', '.join(missing)}. Run again.")
    return stage, inputs


def run_watched(repo: Repo, name: str, before: Record, work: Callable[[], None]) -> PipelineStage:
    """Fails if the inputs moved meanwhile. DVC alone would record the result against new inputs."""
    if name != REPORT_STAGE:
        remove_summary()
    refuse_damaged(repo, name, (dep["path"] for dep in before["deps"]))
    # What a stage that can resume keys its state by.
    os.environ["KLUEFLOW_INPUT_KEY"] = input_key(before)
    try:
        with gpu_for(name):
            work()
    finally:
        del os.environ["KLUEFLOW_INPUT_KEY"]
    stage, after = snapshot(repo, name)
    if input_key(after) != input_key(before):
        for out in stage.outs:
            remove(Path(out.def_path))
        remove_resume_point(name)
        raise KlueflowError(f"{name}: an input changed while it ran, so it is not kept. Run again.")
    return stage


def keep(repo: Repo, stage: PipelineStage) -> None:
    store(repo, stage)
    remove_resume_point(stage.name)


def run_for_dvc(name: str, work: Callable[[], None]) -> None:
    """Under `dvc repro`, which itself restores before and records after."""
    repo = open_repo()
    if name == SETTINGS_STAGE:
        # Every change to settings, code or local files passes here first.
        secure_locked_results(repo)
        remove_summary()
        remove(SETTINGS_FOLDER)
    _, inputs = snapshot(repo, name)
    locked = read_lock().get(name) if name.startswith(FIRST_STAGES) else None
    if locked and input_key(locked) == input_key(inputs):
        # Its inputs are unchanged, so the cache may be gone. DVC would then go on to delete and
        # recompute every result, although they are all on disk.
        secure_locked_results(repo)
    if name not in (SETTINGS_STAGE, SUMMARY_STAGE):
        # For its warning: DVC recomputes lost results without a word.
        cached_result(repo, name, inputs)
    if name == SUMMARY_STAGE:
        _require_current_settings(repo)
    try:
        stage = run_watched(repo, name, inputs, work)
    except Exception:
        with suppress(Exception):
            secure_locked_results(repo)
            _remove_stale_scores(repo)
        raise
    # DVC stores it too, but not if it is killed first or cannot get its lock back.
    keep(repo, stage)
    if name == SETTINGS_STAGE:
        _remove_stale_scores(repo)
    if name == SUMMARY_STAGE:
        # DVC has written every other stage to dvc.lock by now.
        log_run("dvc")


def _remove_stale_scores(repo: Repo) -> None:
    # Imported here, since the settings' schemas would slow the start of every job.
    from klueflow.engine.plan import Plan

    plan = Plan(repo)
    remove_stale_scores(plan.pipeline, plan.check()[0])


def _require_current_settings(repo: Repo) -> None:
    """DVC looked at them when the run began, which may be hours ago."""
    pipeline = Pipeline(repo)
    if not proof(pipeline, pipeline.stages[SETTINGS_STAGE], read_lock().get(SETTINGS_STAGE)):
        remove_summary()
        raise KlueflowError("params.yaml, code or a local file changed during the run. Run again.")


def run_for_snakemake(name: str, may_restore: bool = True) -> None:
    repo = open_repo()
    stage, inputs = snapshot(repo, name)
    if may_restore and (cached := cached_result(repo, name, inputs)):
        for out in cached.outs:
            out.checkout(force=True)
        refuse_damaged(repo, name, (out.def_path for out in cached.outs))
        print(f"{name}: restored from the DVC cache")
        return

    def work() -> None:
        print(f"{name}: running", flush=True)
        for out in stage.outs:
            remove(Path(out.def_path))
        # The command's `python3` has to be this one, whether or not its environment is active.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        environment = {key: value for key, value in os.environ.items() if key != "DVC_STAGE"}
        if status := subprocess.call(stage.cmd, shell=True, env=environment | {"PATH": path}):
            raise KlueflowError(f"{name} failed with exit status {status}")

    keep(repo, run_watched(repo, name, inputs, work))
