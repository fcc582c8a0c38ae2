"""The GPUs that NVIDIA's driver lists. Asking torch would take seconds, and it may be blind."""

import os
import shutil
import subprocess
from dataclasses import dataclass, replace
from itertools import takewhile

VISIBLE = "CUDA_VISIBLE_DEVICES"
QUERY = "--query-gpu=uuid,name,memory.free,driver_version,compute_cap"


@dataclass(frozen=True)
class Gpu:
    """What the driver does not tell is None."""

    # As CUDA_VISIBLE_DEVICES takes it.
    address: str
    name: str = "the GPU"
    free_mb: int | None = None
    # The first number of the driver's version.
    driver: int | None = None
    # 75 for compute capability 7.5.
    capability: int | None = None


def listed_gpus() -> list[Gpu]:
    if not shutil.which("nvidia-smi"):
        return []
    # A driver from before 2022 refuses the last field.
    for query in (QUERY, QUERY.rpartition(",")[0]):
        command = ["nvidia-smi", query, "--format=csv,noheader,nounits"]
        if not (found := subprocess.run(command, capture_output=True, text=True)).returncode:
            return [_parse(*map(str.strip, line.split(","))) for line in found.stdout.splitlines()]
    return []


def _parse(
    uuid: str, name: str = Gpu.name, free: str = "", driver: str = "", capability: str = ""
) -> Gpu:
    numbers = free, driver.partition(".")[0], capability.replace(".", "")
    return Gpu(uuid, name, *(int(text) if text.isdecimal() else None for text in numbers))


def usable_gpus() -> list[Gpu]:
    """Those that CUDA_VISIBLE_DEVICES leaves to this process."""
    if (chosen := os.environ.get(VISIBLE)) is None:
        return listed_gpus()
    # CUDA stops reading at the first entry that is no device, such as -1.
    entries = map(str.strip, chosen.split(","))
    addresses = list(takewhile(lambda e: e.isdecimal() or e.startswith(("GPU-", "MIG-")), entries))
    listed = listed_gpus() if addresses else []
    return [_at(address, listed) for address in addresses]


def _at(address: str, listed: list[Gpu]) -> Gpu:
    # CUDA numbers GPUs by speed and nvidia-smi by bus, so they agree only on equal ones.
    is_uniform = len({gpu.name for gpu in listed}) == 1
    for number, gpu in enumerate(listed):
        if gpu.address.startswith(address) or (is_uniform and address == str(number)):
            return replace(gpu, address=address)
    return Gpu(address, driver=listed[0].driver if listed else None)


def keeps_to_the_cpu() -> bool:
    return VISIBLE in os.environ and not usable_gpus()
