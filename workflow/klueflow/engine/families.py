"""The entries of dvc.yaml. Each is a family of stages, such as `finetune` with one for each run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

import yaml

from klueflow.base.files import Record
from klueflow.record import paths

LAUNCHER = "python3 workflow/run.py "
WILDCARD = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Family:
    name: str
    # With `{task}` for `${item.task}`, and so on.
    outputs: list[str]
    deps: list[str]
    # False for a stage that the user added with a command of their own.
    is_launched: bool
    # The words under `meta`, which the top of dvc.yaml explains.
    traits: frozenset[str]

    @classmethod
    def of(cls, name: str, entry: Record) -> "Family":
        template = entry.get("do", entry)
        listed = [out for kind in ("outs", "metrics", "plots") for out in template.get(kind, [])]
        outputs = [out if isinstance(out, str) else next(iter(out)) for out in listed]
        is_launched = str(template["cmd"]).startswith(LAUNCHER)
        return cls(
            name,
            [re.sub(r"\$\{(?:item\.)?(\w+)\}", r"{\1}", path) for path in outputs],
            template.get("deps", []),
            is_launched,
            frozenset(template.get("meta", ()) if is_launched else ()),
        )

    @property
    def log(self) -> str:
        parts = (f"{{{name}}}" for name in WILDCARD.findall(self.outputs[0]))
        return "/".join([paths.LOGS, self.name, *parts]) + ".log"

    @property
    def follows_only_settings(self) -> bool:
        return all(map(paths.is_setting, filter(paths.is_result, self.deps)))

    def outputs_among(self, values: Iterable[str]) -> list[str]:
        patterns = [WILDCARD.sub("*", pattern) for pattern in self.outputs]
        return [value for value in values if any(map(PurePosixPath(value).match, patterns))]


def families() -> dict[str, Family]:
    """Of the workspace, once DVC has accepted its dvc.yaml."""
    return _parse(Path("dvc.yaml").read_bytes())


def family_of(stage: str) -> Family:
    return families()[stage.partition("@")[0]]


def families_with(trait: str) -> set[str]:
    return {name for name, family in families().items() if trait in family.traits}


@lru_cache(maxsize=1)
def _parse(content: bytes) -> dict[str, Family]:
    entries = yaml.load(content, yaml.CSafeLoader)["stages"]
    return {name: Family.of(name, entry) for name, entry in entries.items()}
