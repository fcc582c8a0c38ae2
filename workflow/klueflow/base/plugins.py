"""Finds tasks, kinds of system and stages by their folders, so that nothing else lists them.

Their parts load separately, so a stage imports only what it runs.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from klueflow.base.errors import InputError

PACKAGE = Path(__file__).parents[1]


def _folders_with(pattern: str) -> list[str]:
    return sorted(path.parent.name for path in PACKAGE.glob(pattern))


def task_names() -> list[str]:
    """Those that `tasks` in params.yaml takes."""
    return _folders_with("tasks/*/spec.py")


def standalone_tasks() -> list[str]:
    """Those with a section of params.yaml to themselves, which lists their data and systems."""
    return _folders_with("tasks/*/evaluation.py")


@cache
def kind_names() -> list[str]:
    return _folders_with("systems/*/evaluation.py")


def task_part(task: str, module: str, name: str) -> Any:
    if not (task.isidentifier() and (PACKAGE / "tasks" / task / "spec.py").exists()):
        raise InputError(f"unknown task {task!r}: choose from {', '.join(task_names())}")
    return standalone_part(_owner(task, f"{module}.py") or task, module, name)


def task_folders(task: str) -> list[str]:
    """Its own, and then that of the task that it builds on."""
    return [task, *filter(None, [task_part(task, "spec", "SPEC").builds_on])]


def _owner(task: str, file: str) -> str | None:
    if (PACKAGE / "tasks" / task / file).exists():
        return task
    return next(
        (own for own in task_folders(task) if (PACKAGE / "tasks" / own / file).exists()), None
    )


def has_part(task: str, module: str) -> bool:
    return _owner(task, f"{module}.py") is not None


def optional_part(task: str, module: str, name: str) -> Any:
    return task_part(task, module, name) if has_part(task, module) else None


def standalone_part(task: str, module: str, name: str) -> Any:
    return getattr(import_module(f"klueflow.tasks.{task}.{module}"), name)


def kind_part(kind: str, module: str, name: str) -> Any:
    if kind not in kind_names():
        raise InputError(f"this klueflow has no kind of system called {kind!r}. Upgrade it.")
    return getattr(import_module(f"klueflow.systems.{kind}.{module}"), name)


def part_beside(instance: object, module: str, name: str) -> Any:
    """From another file of the folder that defines the instance's class. None without that file."""
    package = type(instance).__module__.rpartition(".")[0]
    if not (PACKAGE.parent / package.replace(".", "/") / f"{module}.py").exists():
        return None
    return getattr(import_module(f"{package}.{module}"), name)


def stage_module(stage: str) -> str:
    """Shared stages lie in stages/. A kind or a standalone task has a stages/ of its own."""
    places = (path for at in ("*/*/", "") for path in PACKAGE.glob(f"{at}stages/{stage}.py"))
    if not (path := next(places, None)):
        raise InputError(f"there is no stages/{stage}.py")
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
