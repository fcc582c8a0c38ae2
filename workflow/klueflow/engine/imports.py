"""The folders under data/local that DVC tracks, so that `dvc push` carries them."""

from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from klueflow.errors import KlueflowError
from klueflow.sources.local import LOCAL_ROOT


def track(repo: Repo, path: Path) -> None:
    # Its hints go to standard output, where --json promises one object.
    repo.scm_context.quiet = True
    try:
        repo.add(str(path))
    except DvcException as error:
        raise KlueflowError(f"DVC could not add {path}: {error}") from None


def track_edits(repo: Repo) -> None:
    """As `dvc repro` does: an edited import gets a new hash in its .dvc file."""
    for pointer in sorted(LOCAL_ROOT.glob("*.dvc")):
        path = pointer.with_suffix("")
        tracked = repo.stage.load_one(str(pointer)).outs
        if path.exists() and any(out.changed_checksum() for out in tracked):
            track(repo, path)
