"""Folders that users bring. They are tracked by content."""

import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from klueflow.errors import InputError, KlueflowError
from klueflow.files import file_sha256

LOCAL_ROOT = Path("data/local")
SAMPLE_ROOT = Path("data/sample")


def local_folder(source: str) -> Path:
    """The folder's path from the workspace, provided that DVC can follow its content."""
    folder = Path(os.path.relpath(os.path.expanduser(source)))
    if LOCAL_ROOT not in folder.parents:
        raise InputError(
            f"{source} is outside {LOCAL_ROOT}/, so changes to it cannot be tracked. "
            f"Bring it in with: klueflow import {shlex.quote(source)}"
        )
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. In a fresh clone, run `dvc pull` first.")
    for path in (folder, *folder.parents, *folder.rglob("*")):
        if path.is_symlink() and path.is_dir():
            raise InputError(
                f"{path} is a link to a folder, and DVC misses edits behind links. Remove it and "
                f"run: klueflow import {shlex.quote(str(path.resolve()))}"
            )
    return folder


def fingerprint(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of those of the files that exist."""
    return {name: file_sha256(folder / name) for name in names if (folder / name).is_file()}


def copy_checked(source: Path, target: Path, sha256: str | None) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    if sha256 and file_sha256(target) != sha256:
        raise KlueflowError(f"{source} changed after the run began. Run again.")
