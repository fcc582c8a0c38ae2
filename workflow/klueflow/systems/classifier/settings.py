"""`models.NAME.classifier`, and the settings of its stages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.plugins import has_part
from klueflow.pretrained.files import TOKENIZER_FILES, WEIGHT_FILES
from klueflow.settings.data_sets import TaskSets
from klueflow.settings.input_files import InputFiles
from klueflow.settings.kind import Kind
from klueflow.settings.params import task_settings
from klueflow.settings.schema import LabelOrder
from klueflow.settings.section import Name, Pretrained, Section
from klueflow.settings.sources import pin_pretrained, under_key
from klueflow.systems.classifier.files import About, other_files

# Of the task's settings, where it has them.
SHARED_KEYS = ("max_eval", "threads", "micro_batch_tokens", "deterministic")
SPAN_KEYS = ("stride", "max_answer_length")


class Naming(Section):
    label_names: dict[Name, Name] = Field(default_factory=dict)
    label_order: LabelOrder | None = None


class Source(Pretrained, Naming):
    pass


class OnTask(Naming):
    max_length: Annotated[int, Field(ge=16)] | None = None
    markers: Annotated[list[str], Field(min_length=4, max_length=4)] | None = None
    max_eval: PositiveInt | None = None
    threads: PositiveInt = 1
    stride: Annotated[int, Field(ge=0)] = 128
    max_answer_length: PositiveInt = 30


class Shipped(Section):
    classifier: Source
    tasks: dict[str, OnTask | None] | None = None
    only: list[str] | None = None
    memory_mb: PositiveInt = 4000


class Classifier(Kind[Shipped]):
    key, schema = "classifier", Shipped

    def _on(self, task: str) -> OnTask:
        return (self.given.tasks or {}).get(task) or OnTask()

    def _naming(self, task: str) -> Record:
        own = self._on(task).model_dump(include={*Naming.model_fields}, exclude_unset=True)
        return self.given.classifier.model_dump(include={*Naming.model_fields}) | own

    def layers(self, task: str) -> list[Record | None]:
        return [self._on(task).model_dump(include={*SHARED_KEYS}, exclude_unset=True)]

    def problems(self) -> Iterator[str]:
        for task in (task for task in self.given.tasks or () if task not in self.params.tasks):
            yield f"models.{self.name}.tasks.{task}: {task} is not under tasks"

    def _pinned(self, inputs: InputFiles) -> Record:
        key, parts = f"models.{self.name}.classifier", (WEIGHT_FILES, TOKENIZER_FILES)
        pinned = pin_pretrained(key, self.given.classifier, *parts, files=inputs)
        if not pinned["revision"]:
            folder = Path(pinned["source"])
            pinned["files"] |= inputs.fingerprint(folder, other_files(inputs.names(folder)))
        return pinned

    def _misfit(self, sets: TaskSets) -> str | None:
        """Why it cannot do the task. A model on the Hub is first looked at by its stage."""
        from klueflow.data.validation.labels import Labels
        from klueflow.systems.classifier.uses import UnfitError, fit

        source, inputs = self.given.classifier, sets.inputs
        if not (has_part(sets.like, "classifier") or has_part(sets.like, "head")):
            return f"no classifier can do {sets.like}"
        if source.revision or not inputs.exists(Path(source.source)):
            return None
        with under_key(f"models.{self.name}.classifier.source"):
            folder = inputs.local(source.source, "folder")
            about = About.of(source.source, inputs.names(folder), lambda n: inputs.read(folder / n))
        try:
            fit(sets.like, about, Labels(sets.like, sets.labels), self._naming(sets.task))
        except UnfitError as error:
            return str(error)
        return None

    def model_settings(self, inputs: InputFiles) -> dict[str, Record]:
        """It has none. This is where it is known to fit no task."""
        tasks, named = self.wanted_tasks(), {*(self.given.only or ()), *(self.given.tasks or ())}
        misfits = {task: self._misfit(TaskSets(self.params, task, inputs)) for task in tasks}
        if tasks and (all(misfits.values()) or any(map(misfits.get, named))):
            lines = [f"{task}: {reason}" for task, reason in misfits.items() if reason]
            raise InputError("\n  ".join([f"params.yaml: models.{self.name} does not fit", *lines]))
        return {}

    def runs_on(self, sets: TaskSets) -> bool:
        return super().runs_on(sets) and not self._misfit(sets)

    def entry(self, task: str) -> Record:
        return {"seeds": [1]}

    def task_settings(self, sets: TaskSets, scoring: Record) -> dict[str, Record]:
        merged, own = task_settings(self.params, sets.task, self.name), self._on(sets.task)
        merged |= own.model_dump(include={*SPAN_KEYS} & merged.keys(), exclude_unset=True)
        classify = {key: merged[key] for key in (*SHARED_KEYS, *SPAN_KEYS) if key in merged}
        classify |= self._naming(sets.task) | own.model_dump(include={"max_length", "markers"})
        return {
            "classify": classify | {"checkpoint": self._pinned(sets.inputs)},
            "answers": {"made_by": "classify", "max_eval": scoring["max_eval"]},
            "score_answers": scoring,
        }


KIND = Classifier
