"""What a kind of system supplies to turn its entries of `models` into settings."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from klueflow.base.files import Record
from klueflow.base.plugins import kind_names, kind_part
from klueflow.settings.input_files import InputFiles
from klueflow.settings.section import Section

if TYPE_CHECKING:
    from klueflow.settings.data_sets import TaskSets
    from klueflow.settings.schema import Params

Given = TypeVar("Given", bound=Section)


class Kind(ABC, Generic[Given]):
    """One entry of `models`. Settings are given by the name of their entry in dvc.yaml."""

    # The key whose presence gives an entry this kind, and all the keys that the entry may have.
    key: ClassVar[str]
    schema: ClassVar[type[Section]]
    other_keys: ClassVar[tuple[str, ...]] = ()

    def __init__(self, params: "Params", name: str) -> None:
        self.params, self.name = params, name
        self.given: Given = params.models[name]

    def runs_on(self, sets: "TaskSets") -> bool:
        return sets.task in self.wanted_tasks()

    def wanted_tasks(self) -> list[str]:
        return list(getattr(self.given, "only", None) or self.params.tasks)

    def layers(self, task: str) -> list[Record | None]:
        """Its own task settings, which win over the shared ones."""
        return []

    def problems(self) -> Iterator[str]:
        """What is wrong across its keys."""
        yield from ()

    def trained_on(self, task: str) -> list[str]:
        """The sets that it learns from here."""
        return []

    def model_settings(self, inputs: InputFiles) -> dict[str, Record]:
        """Of its stages that serve all tasks."""
        return {}

    def side_files(self) -> dict[str, Record]:
        """By path, what a stage reads without depending on it, since it shapes no output."""
        return {}

    @abstractmethod
    def task_settings(self, sets: "TaskSets", scoring: Record) -> dict[str, Record]:
        """Of its stages for one task. `scoring` is for the one that runs stages/score.py."""

    @abstractmethod
    def entry(self, task: str) -> Record:
        """What its evaluation finds in the plan, besides what all have."""


def kinds() -> dict[str, type[Kind[Any]]]:
    return {name: kind_part(name, "settings", "KIND") for name in kind_names()}


def kind_name(params: "Params", model: str) -> str:
    return next(n for n, kind in kinds().items() if type(params.models[model]) is kind.schema)


def system(params: "Params", model: str) -> Kind[Any]:
    return kinds()[kind_name(params, model)](params, model)


def checked_model(given: object) -> Section:
    """With none of the keys, it gets the messages of an encoder that lacks its checkpoint."""
    keys = set(given) if isinstance(given, dict) else set()
    fitting = [kind for kind in kinds().values() if keys & {kind.key, *kind.other_keys}]
    if len(fitting) > 1:
        raise ValueError(f"give only one of {' and '.join(kind.key for kind in fitting)}")
    return (fitting or [kinds()["encoder"]])[0].schema.model_validate(given)
