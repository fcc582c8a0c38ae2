"""Whether this machine can run the workspace: each problem, with its fix. It changes nothing."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil
import torch

from klueflow.audit.reach import UNREACHABLE, sources
from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record
from klueflow.engine.footprint import FIXES, Footprint, in_gigabytes
from klueflow.engine.gpus import IDLE_GPU, torch_is_cpu_only
from klueflow.engine.needs import planned_needs
from klueflow.engine.plan import Plan
from klueflow.machine.device import Problem, cuda_problem, device_name
from klueflow.machine.nvidia import Gpu, usable_gpus
from klueflow.machine.torch_builds import fix_for
from klueflow.pretrained.runtime import Runtime

MB = 2**20


def doctor() -> Record:
    """`device` is None where a job would stop. Outside a workspace, it checks only the machine."""
    gpus, stop = usable_gpus(), cuda_problem()
    runtime = None if stop else Runtime.as_guest({"precision": "auto", "micro_batch_tokens": 0})
    found: Record = {
        "device": runtime and runtime.device.type,
        "device_name": runtime and device_name(runtime.device),
        "precision": runtime and runtime.precision,
        "torch": str(torch.__version__),
        "driver": next((gpu.driver for gpu in gpus), None),
        "gpus": [{"name": gpu.name, "free_mb": gpu.free_mb} for gpu in gpus],
        "memory_bytes": psutil.virtual_memory().total,
        "free_disk_bytes": shutil.disk_usage(".").free,
        "needs": None,
        "sources": [],
    }
    is_workspace = Path("dvc.yaml").exists()
    git = [*_git_problems(is_workspace)]
    problems = [*filter(None, [stop]), *git]
    if gpus and torch_is_cpu_only():
        problems.append(Problem(IDLE_GPU, fix_for(gpus, torch.__version__)))
    if is_workspace and not git:
        problems += _check_workspace(found, gpus if found["device"] == "cuda" else [])
    return found | {"problems": [problem._asdict() for problem in problems]}


def _git_problems(is_workspace: bool) -> Iterator[Problem]:
    if not shutil.which("git"):
        yield Problem("git is not installed, and DVC needs it.", "Install it: git-scm.com.")
    elif is_workspace:
        asked = subprocess.run(["git", "rev-parse", "--git-dir"], capture_output=True, text=True)
        if "safe.directory" in asked.stderr:
            fix = 'Run `git config --global --add safe.directory "$PWD"`.'
            yield Problem("git does not trust this folder, since another user owns it.", fix)
        elif asked.returncode:
            yield Problem("The workspace is in no git repository.", "Run `git init`.")


def _check_workspace(found: Record, gpus: list[Gpu]) -> Iterator[Problem]:
    """For the stages that a run would start. It adds their needs and sources to `found`."""
    try:
        plan = Plan()
        due = plan.freshness.to_run
    except KlueflowError as error:
        yield Problem(str(error), "Correct that, and run `klueflow doctor` again.")
        return
    memory = {name: planned_needs(plan, name).memory_mb * MB for name in due}
    footprint, most = Footprint.of(plan, due), max(memory.values(), default=0)
    found["needs"] = {"memory_bytes": most, "disk_bytes": footprint.disk_bytes}
    found["needs"]["of_unknown_size"] = [m for m, size in footprint.weights.items() if not size]
    if most > found["memory_bytes"]:
        largest = max(memory, key=memory.__getitem__)
        yield Problem(
            f"{largest} asks for {in_gigabytes(most)} of memory, and "
            f"this machine has {in_gigabytes(found['memory_bytes'])}.",
            "Use a smaller model or a larger machine. If it needs less, lower its memory_mb."
            if planned_needs(plan, largest).gpu
            else "That is sized for all of KLUE. For so much data, use a larger machine.",
        )
    if lack := footprint.lack_of_disk():
        yield Problem(lack, FIXES)
    yield from _lack_of_gpu_memory(footprint, gpus)
    for source in sources(plan, due):
        found["sources"].append({"source": source.name, "state": source.state})
        if source.state == UNREACHABLE:
            yield Problem(f"{source.name} cannot be reached: {source.cause}", source.fix)


def _lack_of_gpu_memory(footprint: Footprint, gpus: list[Gpu]) -> Iterator[Problem]:
    free = min((gpu.free_mb * MB for gpu in gpus if gpu.free_mb is not None), default=None)
    for model, size in footprint.weights.items():
        if size and free is not None and size.training_bytes > free:
            yield Problem(
                f"Training {model} takes {in_gigabytes(size.training_bytes)} on a GPU before any "
                f"batch, and one has {in_gigabytes(free)} free.",
                "Stop what else runs there (see `nvidia-smi`), or use a smaller model.",
            )
