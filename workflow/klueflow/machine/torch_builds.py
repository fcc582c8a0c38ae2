"""Which build of torch suits a driver and its GPUs.

`make install` runs this file before any library is there: `torch_builds.py LOCK [BUILD]`.
"""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from klueflow.machine.nvidia import VISIBLE, Gpu, usable_gpus

ON_THE_CPU = f"To run on the CPU instead, set {VISIBLE} to nothing."
# By CUDA's major version. Any later minor version runs on the same driver.
OLDEST_DRIVER = {11: 450, 12: 525, 13: 580}


class Build(NamedTuple):
    cuda: int
    capabilities: range


# Of torch 2.13, the preferred one first. PyPI's is the first.
BUILDS = {
    "cu130": Build(13, range(75, 130)),
    "cu126": Build(12, range(50, 100)),
    "cu129": Build(12, range(75, 130)),
}


def suitable_build(gpus: Sequence[Gpu]) -> str | None:
    def suits(build: Build, gpu: Gpu) -> bool:
        has_kernels = gpu.capability is None or gpu.capability in build.capabilities
        return has_kernels and (gpu.driver is None or gpu.driver >= OLDEST_DRIVER[build.cuda])

    return next((name for name, own in BUILDS.items() if all(suits(own, g) for g in gpus)), None)


def pip_arguments(version: str, build: str) -> list[str]:
    wanted = f"torch=={version.partition('+')[0]}+{build}"
    return ["install", wanted, "--index-url", f"https://download.pytorch.org/whl/{build}"]


def fix_for(gpus: Sequence[Gpu], version: str) -> str:
    if build := suitable_build(gpus):
        return f"Run `pip {' '.join(pip_arguments(version, build))}`. {ON_THE_CPU}"
    if any(gpu.driver and gpu.driver < OLDEST_DRIVER[12] for gpu in gpus):
        return f"Update the NVIDIA driver to {OLDEST_DRIVER[12]} or later. {ON_THE_CPU}"
    if len(gpus) > 1:
        return f"No one build of torch suits all of the GPUs. Name some of them in {VISIBLE}."
    return f"No build of torch {version} has kernels for it. {ON_THE_CPU}"


def install(lock: str, build: str | None = None) -> int:
    """Leaves torch to the lock file where PyPI's build suits, or where there is no GPU."""
    (version,) = re.findall(r"^torch==(\S+)", Path(lock).read_text("utf-8"), re.MULTILINE)
    if not build:
        if not (build := suitable_build(gpus := usable_gpus())):
            print(f"warning: torch cannot use the GPU. {fix_for(gpus, version)}", file=sys.stderr)
        if build in (None, next(iter(BUILDS))):
            return 0
    assert build
    return subprocess.call([sys.executable, "-m", "pip", "--quiet", *pip_arguments(version, build)])


if __name__ == "__main__":
    sys.exit(install(*sys.argv[1:]))
