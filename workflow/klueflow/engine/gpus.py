"""Gives each job that runs a model a GPU of its own. Importing torch would take seconds."""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path

VISIBLE = "CUDA_VISIBLE_DEVICES"
# Set by a Snakemake that shares out this machine's GPUs. On a cluster its scheduler does that.
SHARED = "KLUEFLOW_GPUS"
LOCKS = Path(".klueflow/gpus")
CPU_ONLY_WARNING = (
    "warning: this machine has a GPU, but its torch is built for the CPU alone, so the GPU stays "
    "idle. Run `pip uninstall torch`, then the command for CUDA at pytorch.org/get-started."
)


def visible_gpus() -> list[str]:
    if (listed := os.environ.get(VISIBLE)) is not None:
        # CUDA stops reading at the first entry that is no device, such as -1.
        names = map(str.strip, listed.split(","))
        return list(takewhile(lambda n: n.isdecimal() or n.startswith(("GPU-", "MIG-")), names))
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    found = subprocess.run(query, capture_output=True, text=True)
    return [] if found.returncode else found.stdout.split()


def torch_is_cpu_only() -> bool:
    return "+cpu" in version("torch")


@contextmanager
def gpu_for(stage: str, runs_a_model: bool) -> Iterator[None]:
    """A lock on a file holds the GPU, so a killed job frees it."""
    gpus = os.environ.get(SHARED, "").split()
    if not runs_a_model:
        gpus = []
    elif torch_is_cpu_only() and visible_gpus():
        print(CPU_ONLY_WARNING, file=sys.stderr)
    while gpus:
        LOCKS.mkdir(parents=True, exist_ok=True)
        for slot, gpu in enumerate(gpus):
            with (LOCKS / f"{slot}.lock").open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                os.environ[VISIBLE] = gpu
                print(f"{stage}: on GPU {gpu}", flush=True)
                yield
                return
        time.sleep(1)
    yield
