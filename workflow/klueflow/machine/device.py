"""The device that a job runs on. A GPU that torch cannot use is an error, and never a fallback."""

import re
import warnings
from typing import NamedTuple

import torch

from klueflow.base.errors import KlueflowError
from klueflow.machine.nvidia import Gpu, keeps_to_the_cpu, usable_gpus
from klueflow.machine.torch_builds import OLDEST_DRIVER, ON_THE_CPU, fix_for


class Problem(NamedTuple):
    message: str
    fix: str


def choose_device() -> torch.device:
    if problem := cuda_problem():
        raise KlueflowError(" ".join(problem))
    if torch.cuda.is_available():
        return torch.device("cuda")
    has_mps = torch.backends.mps.is_available() and not keeps_to_the_cpu()
    return torch.device("mps" if has_mps else "cpu")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name() if device.type == "cuda" else device.type


def cuda_problem() -> Problem | None:
    """Of a torch that is built for CUDA. One for the CPU alone was asked for by someone."""
    if not torch.version.cuda:
        return None
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return _lack_of_kernels()
    if not (gpus := usable_gpus()):
        return None
    needed = OLDEST_DRIVER.get(int(torch.version.cuda.partition(".")[0]), 0)
    if (driver := gpus[0].driver) and driver < needed:
        return Problem(
            f"torch is built for CUDA {torch.version.cuda}, which needs NVIDIA driver {needed} or "
            f"later. This machine has {driver}, so torch cannot use {gpus[0].name}.",
            fix_for(gpus, torch.__version__),
        )
    cause = str(said[0].message).partition("\n")[0].rstrip(".") if said else "it finds no such GPU"
    return Problem(
        f"torch cannot use {gpus[0].name} ({gpus[0].address}): {cause}.",
        f"Check that `nvidia-smi` works and lists it. {ON_THE_CPU}",
    )


def _lack_of_kernels() -> Problem | None:
    major, minor = torch.cuda.get_device_capability()
    built = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    # Machine code runs on later GPUs of its own generation, and PTX on any later GPU.
    if not built or any(
        int(number) <= 10 * major + minor and (kind == "compute" or int(number) // 10 == major)
        for kind, number in built
    ):
        return None
    driver = next((gpu.driver for gpu in usable_gpus()), None)
    gpu = Gpu("", torch.cuda.get_device_name(), driver=driver, capability=10 * major + minor)
    return Problem(
        f"torch is built for CUDA {torch.version.cuda}, with no kernels for {gpu.name}, whose "
        f"compute capability is {major}.{minor}.",
        fix_for([gpu], torch.__version__),
    )
