"""`models.NAME.predictions`, and the settings of its stages."""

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
    columns: dict[Literal["id", "prediction", "probabilities"], Name | None] = Field(
        default_factory=dict
    )
    label_names: dict[Name, Name] = Field(default_factory=dict)
    label_order: LabelOrder | None = None
    by_order: bool = False
    missing: Literal["refuse", "wrong"] = "refuse"


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


Files = Annotated[list[AnswerFile], Field(min_length=1), BeforeValidator(_listed)]


class Answers(Section):
    predictions: Annotated[dict[str, Files], Field(min_length=1)]


class Stored(Kind[Answers]):
    key, schema = "predictions", Answers

    def runs_on(self, sets: TaskSets) -> bool:
        return sets.task in self.given.predictions

    def _by_set(self, task: str) -> dict[str, list[AnswerFile]]:
        found = defaultdict(list)
        for file in self.given.predictions[task]:
            found[file.eval_set].append(file)
        return found

    def problems(self) -> Iterator[str]:
        for task in self.given.predictions:
            key, by_set = f"models.{self.name}.predictions.{task}", self._by_set(task)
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
        key, own = f"models.{self.name}.predictions.{sets.task}", {}
        for split, files in self._by_set(sets.task).items():
            sets.require_scored(f"{key}.eval_set", split)
            for run, file in enumerate(files, 1):
                # Answers can quote the text.
                wanted = DataFile(source=file.source, private=sets.is_private(split))
                own[f"{run}/{split}"] = pin_file(key, wanted, sets.inputs) | {
                    "run": run,
                    "eval_set": split,
                    "reading": file.model_dump(exclude={"source", "eval_set"}),
                    "decided": sets.decided_ids().get(sets.origin_of(split), []),
                }
        return {"answers": {"own": own, "max_eval": scoring["max_eval"]}, "score_answers": scoring}


KIND = Stored
