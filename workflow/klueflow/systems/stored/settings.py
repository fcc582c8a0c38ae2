"""`models.NAME.predictions` and `replies`, and the settings of its stages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from klueflow.base.files import Record
from klueflow.settings.data_sets import TaskSets
from klueflow.settings.kind import Kind
from klueflow.settings.schema import DataFile, LabelOrder, TableFile
from klueflow.settings.section import Name, Section
from klueflow.settings.sources import pin_file


class AnswerFile(TableFile):
    eval_set: str = "dev"
    columns: dict[
        Literal["id", "prediction", "probabilities", "reply", "finish_reason"], Name | None
    ] = Field(default_factory=dict)
    label_names: dict[Name, Name] = Field(default_factory=dict)
    label_order: LabelOrder | None = None
    by_order: bool = False
    missing: Literal["refuse", "wrong"] = "refuse"


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


Files = Annotated[list[AnswerFile], Field(min_length=1), BeforeValidator(_listed)]


class Answers(Section):
    predictions: Annotated[dict[str, Files], Field(min_length=1)] | None = None
    replies: Annotated[dict[str, Files], Field(min_length=1)] | None = None


class Stored(Kind[Answers]):
    key, schema, other_keys = "predictions", Answers, ("replies",)

    @property
    def _files(self) -> dict[str, list[AnswerFile]]:
        return (self.given.predictions or {}) | (self.given.replies or {})

    def _key(self, task: str) -> str:
        given = "replies" if task in (self.given.replies or ()) else "predictions"
        return f"models.{self.name}.{given}.{task}"

    def runs_on(self, sets: TaskSets) -> bool:
        return sets.task in self._files

    def _by_set(self, task: str) -> dict[str, list[AnswerFile]]:
        found = defaultdict(list)
        for file in self._files[task]:
            found[file.eval_set].append(file)
        return found

    def problems(self) -> Iterator[str]:
        if not self._files:
            yield f"models.{self.name}: lists no task"
        for task in self._files:
            key, by_set = self._key(task), self._by_set(task)
            if task in (self.given.predictions or ()) and task in (self.given.replies or ()):
                yield f"{key}: {task} is under predictions too"
            if task not in self.params.tasks:
                yield f"{key}: {task} is not under tasks"
            if len(set(map(len, by_set.values()))) > 1:
                yield f"{key}: each file is one run, so every eval_set needs as many as the others"
            for files in by_set.values():
                if len({file.source for file in files}) < len(files):
                    yield f"{key}: a file is listed twice, which would pass for two equal runs"

    def entry(self, task: str) -> Record:
        count = max(map(len, self._by_set(task).values()))
        return {"seeds": list(range(1, count + 1))}

    def task_settings(self, sets: TaskSets, scoring: Record) -> dict[str, Record]:
        key, own = self._key(sets.task), {}
        raw = {"replies": sets.task in (self.given.replies or ())}
        for split, files in self._by_set(sets.task).items():
            sets.require_scored(f"{key}.eval_set", split)
            for run, file in enumerate(files, 1):
                # Answers can quote the text.
                wanted = DataFile(source=file.source, private=sets.is_private(split))
                own[f"{run}/{split}"] = pin_file(key, wanted, sets.inputs) | {
                    "run": run,
                    "eval_set": split,
                    "reading": file.model_dump(exclude={"source", "eval_set"}) | raw,
                    "decided": sets.decided_ids().get(sets.origin_of(split), []),
                }
        return {"answers": {"own": own, "max_eval": scoring["max_eval"]}, "score_answers": scoring}


KIND = Stored
