"""Lets a renamed or copied model take over what was computed under its other name.

DVC keys a receipt by paths, and those hold the name. A stage is a function of its inputs' content,
so a second receipt is kept in which each path is replaced by its role, the argument that names it.
There, settings that a search chose count as if they were typed, so neither way trains them again.
"""

from collections.abc import Iterable, Iterator

from dvc.repo import Repo

from klueflow.base.files import Record, md5
from klueflow.engine.families import families_with
from klueflow.record.dvc.receipts import input_key, publish, receipts_for
from klueflow.record.idle import PLACEHOLDERS
from klueflow.record.paths import result

ROLES = result("by_role")
NO_CHOICE = md5(PLACEHOLDERS[".json"])


def _roles(entry: Record) -> dict[str, str]:
    """Empty for another stage, and for a receipt that is by role already."""
    words = str(entry["cmd"]).split()
    if len(words) < 3 or words[2] not in families_with("nameless") or ROLES in entry["cmd"]:
        return {}
    pairs = (word.partition("=") for word in words[3:])
    paths = (result(""), ".klueflow/")
    return {value: f"{ROLES}/{name}" for name, _, value in pairs if value.startswith(paths)}


def _renamed(entry: Record, paths: dict[str, str]) -> Record:
    words = (word.partition("=") for word in entry["cmd"].split())
    found: Record = {"cmd": " ".join(key + sign + paths.get(v, v) for key, sign, v in words)}
    for part in ("deps", "outs"):
        items = (dict(item, path=paths.get(item["path"], item["path"])) for item in entry[part])
        found[part] = sorted(items, key=lambda item: item["path"])
    return found


def _in_roles(entry: Record, roles: dict[str, str]) -> Record:
    renamed, settings = _renamed(entry, roles), f"{ROLES}/settings"
    deps = {dep["path"]: dep for dep in renamed["deps"]}
    if (chosen := deps.pop(f"{ROLES}/chosen", None)) and chosen["md5"] != NO_CHOICE:
        deps[settings] = chosen | {"path": settings}
    return renamed | {"deps": list(deps.values())}


def by_role(entries: Iterable[Record]) -> Iterator[Record]:
    return (_in_roles(entry, roles) for entry in entries if (roles := _roles(entry)))


class Renames:
    def __init__(self, repo: Repo, unpublished: Iterable[Record] = ()) -> None:
        self.repo = repo
        self._unpublished = {input_key(entry): entry for entry in by_role(unpublished)}

    def receipts_for(self, inputs: Record) -> list[Record]:
        """What other names made of these inputs, as receipts under this name. Newest first."""
        if not (roles := _roles(inputs)):
            return []
        wanted, back = _in_roles(inputs, roles), {role: path for path, role in roles.items()}
        found = [self._unpublished.get(input_key(wanted)), *receipts_for(self.repo, wanted)]
        own_deps = {"deps": _renamed(inputs, {})["deps"]}
        return [_renamed(entry, back) | own_deps for entry in found if entry]


def adopt(repo: Repo, inputs: Record) -> bool:
    """Gives a stage that has no receipts those of other names. Says whether it got any."""
    found = [] if receipts_for(repo, inputs) else Renames(repo).receipts_for(inputs)
    for entry in reversed(found):
        publish(repo, entry)
    return bool(found)
