"""The hash that DVC would give a file or folder of the workspace now."""

from pathlib import Path

from dvc.repo import Repo
from dvc_data.hashfile.build import build

from klueflow.record.hashes import file_md5, folder_md5


def md5_on_disk(repo: Repo, path: str, remembered: bool) -> str | None:
    """`remembered` allows DVC's memo of hashes, which spares reading gigabytes of weights."""
    place = Path(repo.root_dir, path)
    try:
        if remembered:
            options = {"dry_run": True, "ignore": repo.dvcignore}
            return str(build(repo.cache.local, str(place), repo.fs, "md5", **options)[2].oid)
        if not place.is_dir():
            return file_md5(place)
        inside = map(Path, repo.dvcignore.find(repo.fs, str(place)))
        return folder_md5({p.relative_to(place).as_posix(): file_md5(p) for p in inside})
    # A run may be removing it just now.
    except (FileNotFoundError, NotADirectoryError):
        return None
