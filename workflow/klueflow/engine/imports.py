"""The files and folders under data/local that DVC tracks, so that `dvc push` carries them."""

import shlex
import shutil
import sys
from itertools import count
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from klueflow.engine.cleanup import remove
from klueflow.engine.disk import md5_on_disk
from klueflow.engine.git_ignores import TRAVELLING, ignore_everywhere, write_travelling_rules
from klueflow.errors import InputError, KlueflowError, name_some
from klueflow.sources.pointers import imports_on_disk

REPLACED = Path(".klueflow/replaced")


class MismatchError(KlueflowError):
    """Git switches a .dvc file and leaves the data, so another commit's data may lie there."""

    def __init__(self, paths: list[str]) -> None:
        quoted = shlex.quote(paths[0])
        super().__init__(
            f"{name_some(paths, 3)} is not what its .dvc file records. After `git checkout` or "
            "`git pull`, get this commit's data with `dvc checkout` (or `dvc pull`). To keep an "
            f"edit that you made, run: klueflow import {quoted} --replace"
        )


def add_import(repo: Repo, target: Path, staged: Path | None = None) -> None:
    """Tracks what lies at `target`, or else puts `staged` in its place first."""
    if staged:
        if repo.scm.is_tracked(str(target.absolute())):
            raise InputError(
                f"git holds {target}. To hand it to DVC, first run: "
                f"git rm -r --cached {shlex.quote(str(target))}"
            )
        ignore_everywhere(target)
        if target.exists() or target.is_symlink():
            _set_aside(repo, target)
        shutil.move(staged, target)
    track(repo, target)
    ignore_everywhere(target)
    if write_travelling_rules():
        track(repo, TRAVELLING)


def _set_aside(repo: Repo, path: Path) -> None:
    """What the cache does not hold is kept."""
    recorded = imports_on_disk().get(path.as_posix())
    tracked = repo.stage.load_one(recorded.pointer).outs if recorded else []
    if tracked and not any(out.changed_checksum() or out.changed_cache() for out in tracked):
        remove(path)
        return
    kept = next(REPLACED / str(n) for n in count(1) if not (REPLACED / str(n)).exists())
    kept.mkdir(parents=True)
    shutil.move(path, kept)
    print(f"What {path} held is saved in {kept / path.name}.", file=sys.stderr)


def track(repo: Repo, path: Path) -> None:
    # Its hints go to standard output, where --json promises one object.
    repo.scm_context.quiet = True
    # It remembers git's ignore rules, and would add again those that were just written.
    repo.scm._reset()
    try:
        repo.add(str(path))
    except DvcException as error:
        raise KlueflowError(f"DVC could not add {path}: {error}") from None


def mismatched_imports(repo: Repo) -> KlueflowError | None:
    try:
        imports = imports_on_disk()
    except KlueflowError as error:
        return error
    paths = [
        path
        for path, recorded in imports.items()
        if md5_on_disk(repo, path, remembered=True) not in (recorded.md5, None)
    ]
    return MismatchError(paths) if paths else None
