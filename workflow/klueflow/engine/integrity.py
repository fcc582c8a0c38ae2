"""Catches the damage that DVC's memo of hashes, and its trust in its own cache, would let by."""

from collections.abc import Iterable
from pathlib import Path

from dvc.repo import Repo

from klueflow.base.errors import KlueflowError, name_some
from klueflow.record.hashes import file_md5, files_under
from klueflow.record.paths import is_result


def refuse_damaged(repo: Repo, stage: str, paths: Iterable[str]) -> None:
    """Also removes each result whose bytes are not those that DVC takes it to have."""
    damaged = []
    for top in map(Path, filter(is_result, paths)):
        for path in [top / name for name in files_under(top)] if top.is_dir() else [top]:
            _, believed = repo.state.get(str(repo.root_dir / path), repo.fs)
            if believed and believed.name == "md5" and believed.value != file_md5(path):
                damaged.append(path.as_posix())
                path.unlink(missing_ok=True)
                stored = Path(repo.cache.local.oid_to_path(believed.value))
                if stored.exists() and file_md5(stored) != believed.value:
                    stored.unlink(missing_ok=True)
    if damaged:
        raise KlueflowError(
            f"{stage}: {name_some(damaged, 3)} did not match its hash, and was removed. "
            "Run again to get it back; if a remote has it, run `dvc pull` first."
        )
