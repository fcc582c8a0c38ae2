"""The facts that describe a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from klueflow.tasks import task_part


@dataclass(frozen=True)
class OfficialFile:
    path: str
    sha256: str
    rows: int | None = None


@dataclass(frozen=True)
class TaskSpec:
    splits: Mapping[str, OfficialFile]
    main_metric: str
    # The official recipe, which supplies the defaults in params.yaml.
    recipe: Mapping[str, Any]
    # Rows that share this column stay on one side of a held-out slice.
    group_by: str
    # max_train and max_eval keep rows that share this column together.
    sample_by: str = "id"
    # Settings of this task alone, as name: (type, default).
    options: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    # The options that only decoding reads, so that changing them retrains nothing.
    decoding_options: tuple[str, ...] = ()
    # Files that validation uses where the source has them.
    companions: tuple[OfficialFile, ...] = ()


def load_spec(task: str) -> TaskSpec:
    spec: TaskSpec = task_part(task, "spec", "SPEC")
    return spec
