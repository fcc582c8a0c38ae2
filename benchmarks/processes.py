"""Time and peak memory of a whole process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    gib: float


def run_python(*arguments: object) -> Usage:
    command = [sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 2**20)
