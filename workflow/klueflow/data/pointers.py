"""The .dvc files under data/local. Git holds each in place of an imported file or folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from klueflow.base.errors import InputError
from klueflow.data.local import LOCAL_ROOT


class Import(NamedTuple):
    pointer: str
    md5: str
    size: int
    nfiles: int


def read_pointers(contents: Mapping[Path, bytes]) -> dict[str, Import]:
    """By the path of what each stands for."""
    found = {}
    for pointer, content in sorted(contents.items()):
        try:
            # Every scalar as text, which keeps a hash such as 1234e56 from becoming a number.
            for out in yaml.load(content, yaml.BaseLoader)["outs"]:
                counts = int(out.get("size", 0)), int(out.get("nfiles", 1))
                path = (pointer.parent / out["path"]).as_posix()
                found[path] = Import(pointer.as_posix(), out.get("md5", ""), *counts)
        except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{pointer} is not a valid .dvc file. After a merge conflict, take one side and "
                "run `dvc checkout`."
            ) from None
    return found


def imports_on_disk() -> dict[str, Import]:
    pointers = (path for path in LOCAL_ROOT.rglob("*.dvc") if path.is_file())
    return read_pointers({path: path.read_bytes() for path in pointers})


def import_of(path: Path, imports: Mapping[str, Import]) -> str | None:
    """The import that is this path, or holds it."""
    return next((p for p in map(Path.as_posix, (path, *path.parents)) if p in imports), None)
