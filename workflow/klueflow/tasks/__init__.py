"""One folder per task. Its parts load separately, so a stage imports only what it runs."""

from importlib import import_module
from pathlib import Path
from typing import Any

from klueflow.errors import InputError


def task_names() -> list[str]:
    return sorted(spec.parent.name for spec in Path(__file__).parent.glob("*/spec.py"))


def task_part(task: str, module: str, name: str) -> Any:
    if task not in task_names():
        raise InputError(f"unknown task {task!r}: choose from {', '.join(task_names())}")
    return getattr(import_module(f"{__name__}.{task}.{module}"), name)
