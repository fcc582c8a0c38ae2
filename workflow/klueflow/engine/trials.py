"""The jobs of a stage that runs `in_trials`. They have its inputs, and come before it.

They are no stages, since dvc.yaml cannot unfold a grid. The stage itself keeps their results, and
trains any that it lacks. A note of each finished job only spares Snakemake from starting it again.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from klueflow.base.files import Record, value_sha256, write_text
from klueflow.engine.families import WILDCARD, Family, family_of
from klueflow.record.lock_text import hashes_in
from klueflow.record.paths import SETTINGS, is_setting

if TYPE_CHECKING:
    from klueflow.freshness.judgement import Freshness

TRAIT, RULE = "in_trials", "trial"
NOTES = ".klueflow/trials/.jobs"


def runs_in_trials(stage: str) -> bool:
    return TRAIT in family_of(stage).traits


def trial_family(of: Family) -> Family:
    scope = (f"{{{name}}}" for name in WILDCARD.findall(of.outputs[0]))
    note = "/".join([NOTES, *scope, "{job}.txt"])
    return replace(of, name=RULE, outputs=[note], traits=frozenset(["costly"]))


def trial_name(stage: str, job: str) -> str:
    return f"{stage}/{job}"


def stage_and_job(name: str) -> tuple[str, str]:
    """The job is empty in the name of a stage."""
    stage, _, job = name.partition("/")
    return stage, job


class Jobs:
    def __init__(
        self, inputs: Mapping[str, str | None], read: Callable[[str], str | bytes]
    ) -> None:
        """`inputs` has the hash of each of the stage's, or None where that is not known yet."""
        path = next(filter(is_setting, inputs))
        self.settings: dict[str, Record] = json.loads(read(path))["jobs"]
        self._folder = Path(NOTES, *Path(path).relative_to(SETTINGS).with_suffix("").parts[1:])
        # A job's name is the hash of its own settings.
        self._key = value_sha256({own: found for own, found in inputs.items() if own != path})

    @classmethod
    def of_running(cls, inputs: Record) -> "Jobs":
        return cls(hashes_in(inputs, "deps"), lambda path: Path(path).read_bytes())

    @classmethod
    def planned(cls, freshness: "Freshness", stage: str) -> "Jobs":
        declared = freshness.declared
        is_known = declared.upstream[stage].isdisjoint(freshness.to_run)
        inputs = {
            p: freshness.input_hash(p) if is_known else None for p in declared.stages[stage].deps
        }
        return cls(inputs, (freshness.settings or {}).__getitem__)

    def note(self, job: str) -> Path:
        return self._folder / f"{job}.txt"

    def note_finished(self, *jobs: str) -> None:
        for job in jobs:
            write_text(self.note(job), self._key)

    def due(self) -> list[str]:
        notes = {job: self.note(job) for job in self.settings}
        return [job for job, p in notes.items() if not p.is_file() or p.read_text() != self._key]
