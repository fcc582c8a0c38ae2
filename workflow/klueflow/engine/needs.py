"""What a job needs of the machine, as its own settings tell."""

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from klueflow.record import paths

LIGHT_JOB_MB = 2000
MODEL_JOB_MB = 4000


class Needs(NamedTuple):
    threads: int
    memory_mb: int
    gpu: bool


def needs_of(deps: Iterable[str], read: Callable[[str], str | bytes]) -> Needs:
    """A stage runs a model exactly if its settings give it `threads`."""
    for path in deps:
        if paths.is_setting(path) and (threads := json.loads(read(path)).get("threads")):
            return Needs(threads, MODEL_JOB_MB, gpu=True)
    return Needs(1, LIGHT_JOB_MB, gpu=False)
