"""Whether each source that a run would read is in a download cache, or can be reached."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import requests
from huggingface_hub import constants, try_to_load_from_cache

from klueflow.base.files import Record
from klueflow.base.task_spec import load_spec
from klueflow.data.klue import download_cache
from klueflow.engine.plan import Plan
from klueflow.pretrained.files import TOKENIZER_FILES, WEIGHT_FILES
from klueflow.pretrained.hub import PEEK_SECONDS, peek
from klueflow.record import paths

CACHED, REACHABLE, UNREACHABLE = STATES = "cached", "reachable", "unreachable"
BY_HAND = "Or get the files another way, and run `klueflow import FOLDER`."


class Source(NamedTuple):
    name: str
    state: str
    cause: str = ""
    fix: str = ""


def sources(plan: Plan, stages: Iterable[str]) -> list[Source]:
    """Local files are left out, since the plan has read them."""
    deps = {path for name in stages for path in plan.declared.stages[name].deps}
    found: dict[tuple[str, str], Source] = {}
    for path in sorted(deps & plan.settings.keys()):
        family, *scope = Path(path).relative_to(paths.SETTINGS).with_suffix("").parts
        settings = json.loads(plan.settings[path])
        for pin in _pins(settings):
            key = family, str([pin.get(k) for k in ("source", "url", "repository", "revision")])
            if key not in found or found[key].state == CACHED:
                task = settings.get("like", scope[0]) if family.startswith("download") else None
                found[key] = _state_of(pin, family, task)
    worst_last = sorted(found.values(), key=lambda source: STATES.index(source.state))
    return sorted({source.name: source for source in worst_last}.values())


def _pins(value: object) -> Iterator[Record]:
    if isinstance(value, dict):
        if (value.get("revision") and "source" in value) or {"url", "model"} <= value.keys():
            yield value
        else:
            yield from (pin for inner in value.values() for pin in _pins(inner))


def _state_of(pin: Record, family: str, task: str | None) -> Source:
    if "model" in pin:
        return _asked(pin["url"], pin["url"], "Start the server, or correct its `url`.", True)
    if "url" in pin:
        return _published_files(pin, task)
    if "repository" in pin:
        if os.path.isdir(name := pin["repository"]):
            return Source(name, CACHED)
        url = f"{constants.ENDPOINT}/datasets/{name}/resolve/{pin['revision']}/README.md"
        return _asked(name, url, f"Check the network and HF_ENDPOINT. {BY_HAND}")
    return _hub_model(pin["source"], pin["revision"], family)


def _published_files(pin: Record, task: str | None) -> Source:
    fix = f"Check the network, or set data.mirror. {BY_HAND}"
    if not task:
        return _asked(pin["url"], pin["url"], fix, any_reply=True)
    files = [file for split in pin["splits"] for file in load_spec(task).splits[split].files]
    lacking = [f for f in files if not (download_cache() / pin["revision"] / f.path).is_file()]
    if not lacking:
        return Source(pin["url"], CACHED)
    url = f"{pin['url'].rstrip('/')}/{lacking[0].path}"
    return _asked(pin["url"], url, fix, any_reply=bool(lacking[0].loaded_as))


def _hub_model(repository: str, commit: str, family: str) -> Source:
    choices = TOKENIZER_FILES if family == "tokenizer" else WEIGHT_FILES
    cached = (try_to_load_from_cache(repository, own[0], revision=commit) for own in choices)
    if any(isinstance(path, str) for path in cached):
        return Source(repository, CACHED)
    try:
        peek(repository, commit, "config.json", may_use_cache=False)
    except OSError as error:
        fix = "Check its id and revision, the network, and HF_TOKEN if it is private."
        return Source(repository, UNREACHABLE, str(error), f"{fix} {BY_HAND}")
    return Source(repository, REACHABLE)


def _asked(name: str, url: str, fix: str, any_reply: bool = False) -> Source:
    """With `any_reply`, the address names no file, and an error page shows that a server is up."""
    try:
        reply = requests.head(url, timeout=PEEK_SECONDS)
    except requests.RequestException as error:
        return Source(name, UNREACHABLE, type(error).__name__, fix)
    if reply.ok or any_reply:
        return Source(name, REACHABLE)
    return Source(name, UNREACHABLE, f"HTTP {reply.status_code}", fix)
