"""Takes back what `dvc repro` does to the .dvc file of an import that does not match it.

Before any stage, it writes the hash of whatever data it finds into that file. The run would then
train on another commit's data, and `dvc checkout` would no longer bring this commit's.
"""

from pathlib import Path

from dvc.repo import Repo
from dvc.utils.serialize import modify_yaml

from klueflow.data.pointers import Import
from klueflow.record.dvc.mismatch import MismatchError
from klueflow.record.revisions import resolve


def undo_rewrites(repo: Repo) -> None:
    """For the first stage that a `dvc repro` runs. Stops the run if there were any."""
    # DVC wrote its process id into this file when the command began.
    if not (lock := Path(repo.tmp_dir, "lock")).exists():
        return
    began, now, rewritten = lock.stat().st_mtime_ns, resolve(), []
    before = _imports_before()
    for path, found in now.imports.items():
        is_new = Path(found.pointer).stat().st_mtime_ns >= began
        if is_new and before.get(path, found).md5 != found.md5:
            _write(before[path])
            rewritten.append(path)
    if rewritten:
        raise MismatchError(rewritten)


def _imports_before() -> dict[str, Import]:
    """Those of the last run if it came after the commit, and otherwise the commit's."""
    now = resolve()
    head = resolve(now.commit) if now.commit else None
    of_run = now.recorded_imports or {}
    if head is None:
        return of_run
    is_later = now.recorded_imports != head.recorded_imports
    return head.imports | of_run if is_later else of_run | head.imports


def _write(recorded: Import) -> None:
    with modify_yaml(recorded.pointer) as content:
        out = content["outs"][0]
        out.update(md5=recorded.md5, size=recorded.size)
        if recorded.md5.endswith(".dir"):
            out["nfiles"] = recorded.nfiles
