"""Folders that users bring. They are tracked by content."""

import os
import shlex
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from klueflow.base.errors import InputError, KlueflowError
from klueflow.base.files import Record, file_sha256
from klueflow.base.shapes import SourceFile

LOCAL_ROOT = Path("data/local")
SAMPLE_ROOT = Path("data/sample")


def local_folder(source: str) -> Path:
    return local_path(source, "folder", Path.is_dir)


def local_file(source: str) -> Path:
    return local_path(source, "file", Path.is_file)


def local_path(source: str, kind: str, is_there: Callable[[Path], bool]) -> Path:
    """The path from the workspace, provided that DVC can follow its content."""
    wanted = Path(os.path.relpath(os.path.expanduser(source)))
    if LOCAL_ROOT not in wanted.parents:
        raise InputError(
            f"{source} is outside {LOCAL_ROOT}/, so changes to it cannot be tracked. "
            f"Bring it in with: klueflow import {shlex.quote(source)}"
        )
    # macOS stores Hangul names decomposed, and people type them composed.
    spellings = (Path(unicodedata.normalize(form, str(wanted))) for form in ("NFC", "NFD"))
    if not (found := next(filter(is_there, [wanted, *spellings]), None)):
        raise InputError(f"{wanted} is not a {kind}. In a fresh clone, run `dvc pull` first.")
    for path in (found, *found.parents, *found.rglob("*")):
        if path.is_symlink() and path.is_dir():
            raise InputError(
                f"{path} is a link to a folder, and DVC misses edits behind links. Remove it and "
                f"run: klueflow import {shlex.quote(str(path.resolve()))}"
            )
    return found


def is_kept_from_git(path: Path) -> bool:
    """`dvc add` puts what it tracks into .gitignore."""
    return any(
        Path(f"{part}.dvc").is_file()
        for part in (path, *path.parents)
        if LOCAL_ROOT in part.parents
    )


def fingerprint(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of those of the files that exist."""
    return {name: file_sha256(folder / name) for name in names if (folder / name).is_file()}


def copy_checked(source: Path, target: Path, sha256: str | None) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    if sha256 and file_sha256(target) != sha256:
        raise KlueflowError(f"{source} changed after the run began. Run again.")


@contextmanager
def unchanged(settings: Record) -> Iterator[None]:
    """For a stage that reads local files where they lie: `own` ones, and a checkpoint's."""

    def check() -> None:
        for path, sha256 in pinned_files(settings).items():
            if not Path(path).is_file() or file_sha256(Path(path)) != sha256:
                raise KlueflowError(f"{path} changed after the run began. Run again.")

    check()
    yield
    check()


def pinned_files(settings: Record) -> dict[str, str]:
    """The SHA-256 of each local file that a stage's settings name."""
    found = {own["path"]: own["sha256"] for own in settings.get("own", {}).values()}
    for part in (settings, settings.get("checkpoint") or {}, settings.get("klue_re") or {}):
        folder = part.get("folder", part.get("source"))
        found |= {f"{folder}/{name}": sha256 for name, sha256 in part.get("files", {}).items()}
    return found


def describe_file(pinned: Record) -> SourceFile:
    """As a manifest records a user's file, or one of the sample."""
    is_sample = SAMPLE_ROOT in Path(pinned["path"]).parents
    return {
        "origin": pinned["path"],
        "sha256": pinned["sha256"],
        "dataset": "sample" if is_sample else "custom",
        "licence": "part of klueflow" if is_sample else "unknown",
    }
