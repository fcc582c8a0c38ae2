"""What a job needs of the machine, as its own settings tell."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from klueflow.engine.trials import Jobs
from klueflow.record import paths
from klueflow.record.runs import stage_keys

if TYPE_CHECKING:
    from klueflow.engine.plan import Plan

LIGHT_JOB_MB = 2000
MODEL_JOB_MB = 4000
# At least half as much again as the peak on data of KLUE's size, by benchmarks/memory.py. A
# pickled checkpoint is held twice while it is converted.
HEAVIER_MB = {"align": 4500, "search": 4500, "checkpoint": 4000}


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


def planned_needs(plan: "Plan", stage: str, trial: str | None = None) -> Needs:
    """With the memory that params.yaml gives the stage's model."""
    deps, read = plan.declared.stages[stage].deps, plan.settings.__getitem__
    found = needs_of(deps, read)
    if trial:
        own = Jobs(dict.fromkeys(deps), read).settings[trial]
        found = Needs(own["threads"], MODEL_JOB_MB, gpu=True)
    if not found.gpu:
        return found._replace(memory_mb=HEAVIER_MB.get(stage.partition("@")[0], LIGHT_JOB_MB))
    family, *scope = Path(next(filter(paths.is_setting, deps))).relative_to(paths.SETTINGS).parts
    if family in stage_keys() and "model" in stage_keys()[family].scope:
        return found._replace(memory_mb=plan.params.models[Path(scope[-1]).stem].memory_mb)
    return found
