"""Reads and checks params.yaml, and merges its layers of task settings."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.settings.schema import (
    DataSource,
    Model,
    Params,
    Pretrained,
    TaskSettings,
    task_settings_model,
)
from klueflow.tasks import task_names
from klueflow.tasks.spec import load_spec
from klueflow.user_files import read_user_text

# Names reach commands and paths unescaped.
MODEL_NAME = re.compile(r"[a-z][a-z0-9_.-]*")
SECTION_KEYS = {
    key for kind in (Params, Model, DataSource, Pretrained) for key in kind.model_fields
}


def load_params(path: Path) -> Params:
    try:
        # YAML 1.2, as DVC reads it: 5e-5 is a number.
        content = YAML(typ="safe", pure=True).load(read_user_text(path))
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    problems = list(_problems(Params, content, ""))
    if not problems:
        params = Params.model_validate(content)
        problems = list(dict.fromkeys(_cross_checks(params)))
    if problems:
        raise InputError("\n  ".join([f"{path} is wrong:", *problems]))
    return params


def task_settings(params: Params, task: str, model: str) -> Record:
    """Later layers win: recipe, defaults, the task, the model's defaults, the model's task."""
    own = params.models[model]
    merged = dict(load_spec(task).recipe)
    for layer in (params.defaults, params.tasks[task], own.defaults, (own.tasks or {}).get(task)):
        merged |= layer or {}
    merged.pop("data", None)
    return task_settings_model(task).model_validate(merged).model_dump()


def data_source(params: Params, task: str) -> tuple[str, DataSource]:
    """The task's data source, and the key that sets it."""
    if (own := (params.tasks[task] or {}).get("data")) is None:
        return "data", params.data
    return f"tasks.{task}.data", DataSource.model_validate(own)


def _cross_checks(params: Params) -> Iterator[str]:
    if len(set(params.seeds)) < len(params.seeds):
        yield "seeds: a seed is listed twice"
    yield from _shared_problems(params.defaults, "defaults.")
    for task, layer in params.tasks.items():
        settings = dict(layer or {})
        if (data := settings.pop("data", None)) is not None:
            yield from _problems(DataSource, data, f"tasks.{task}.data.")
        yield from _task_problems(task, settings, f"tasks.{task}")
    for name, model in params.models.items():
        if not MODEL_NAME.fullmatch(name):
            yield f"models.{name}: a name is a-z, then any of a-z, 0-9, '_', '.' and '-'"
        yield from _shared_problems(model.defaults, f"models.{name}.defaults.")
        for task, layer in (model.tasks or {}).items():
            yield from _task_problems(task, layer or {}, f"models.{name}.tasks.{task}")


def _task_problems(task: str, layer: Record, key: str) -> Iterator[str]:
    if task in task_names():
        yield from _problems(
            task_settings_model(task), {**load_spec(task).recipe, **layer}, f"{key}."
        )
    else:
        yield f"{key}: unknown task; choose from {', '.join(task_names())}"


def _shared_problems(layer: Record | None, prefix: str) -> Iterator[str]:
    any_recipe = load_spec(task_names()[0]).recipe
    return _problems(TaskSettings, {**any_recipe, **(layer or {})}, prefix)


def _problems(kind: type[BaseModel], content: Any, prefix: str) -> Iterator[str]:
    try:
        kind.model_validate(content)
    except ValidationError as caught:
        for error in caught.errors():
            key = (prefix + ".".join(map(str, error["loc"]))).rstrip(".") or "the top level"
            if error["type"] == "extra_forbidden":
                known = SECTION_KEYS if kind is Params else kind.model_fields
                yield f"{key}: unknown key{_suggestion(str(error['loc'][-1]), known)}"
            elif error["type"] == "missing":
                yield f"{key}: is missing"
            elif error["type"] == "model_type":
                yield f"{key}: expected keys and values, found {error['input']!r}"
            elif key.endswith(".revision"):
                yield f"{key}: YAML does not read this as text. Put it in quotes."
            else:
                yield f"{key}: {error['msg']}, found {error['input']!r}"


def _suggestion(key: str, known: Iterable[str]) -> str:
    close = get_close_matches(key, sorted(set(known) - {key}), n=1)
    return f" (did you mean {close[0]}?)" if close else ""
