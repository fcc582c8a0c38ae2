"""What Snakemake is told of the machine, and of what each job takes of it."""

from collections.abc import Callable
from typing import Any

import joblib
import psutil

from klueflow.engine.gpus import capacities, torch_is_cpu_only
from klueflow.engine.needs import Needs
from klueflow.machine.nvidia import usable_gpus

USABLE_MEMORY_SHARE = 0.8
# Of the first request, for each retry.
MORE_MEMORY = 0.5


class Resources:
    def __init__(self, is_local: Callable[[], bool]) -> None:
        """Whether jobs run on this machine is not known yet while the Snakefile is read."""
        self._is_local = is_local
        self.gpus = {} if torch_is_cpu_only() else capacities(usable_gpus())
        self.limits = {
            "cpus": joblib.cpu_count(),
            "mem_mb": int(psutil.virtual_memory().total * USABLE_MEMORY_SHARE / 2**20),
            "gpu_mb": max(sum(self.gpus.values()), 1),
        }

    def of_rule(self, needs: Callable[[Any], Needs], shares_gpu: bool) -> dict[str, Any]:
        def is_on_a_gpu(wildcards: Any) -> bool:
            return bool(self.gpus) and needs(wildcards).gpu

        def memory_mb(wildcards: Any, attempt: int) -> int:
            wanted = needs(wildcards).memory_mb * (1 + MORE_MEMORY * (attempt - 1))
            return self._within("mem_mb", int(wanted))

        def gpu_mb(wildcards: Any) -> int:
            whole = min(self.gpus.values()) if is_on_a_gpu(wildcards) else 0
            return min(needs(wildcards).memory_mb, whole) if shares_gpu else whole

        return {
            # A job on a GPU mostly waits for it, so a lack of cores must not leave one idle.
            "cpus": lambda w: 0 if is_on_a_gpu(w) else self._within("cpus", needs(w).threads),
            "mem_mb": memory_mb,
            "gpu_mb": gpu_mb,
            # Without a limit, unless the user gives one.
            "gpu_jobs": lambda w: int(is_on_a_gpu(w)),
            # Slurm's name.
            "cpus_per_task": lambda w: needs(w).threads,
        }

    def _within(self, resource: str, wanted: int) -> int:
        """A job that wants more than the machine has runs alone. A cluster has other machines."""
        return min(wanted, self.limits[resource]) if self._is_local() else wanted
