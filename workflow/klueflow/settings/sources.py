"""Pins each source: to a commit, or to the hashes of its local files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.settings.schema import DataSource, Pretrained
from klueflow.sources import klue
from klueflow.sources.local import LOCAL_ROOT, SAMPLE_ROOT, fingerprint, local_folder
from klueflow.sources.pretrained import Choices, needed_files
from klueflow.tasks.spec import load_spec

HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
COMMIT = re.compile(r"[0-9a-f]{40}")


@contextmanager
def under_key(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"params.yaml: {key}: {error}") from None


def pin_data(key: str, data: DataSource, task: str, splits: list[str]) -> Record:
    pinned: Record = {"source": data.source, "splits": splits}
    if data.source == "github":
        return pinned | {"revision": klue.GITHUB_COMMIT, "url": data.mirror or klue.GITHUB_URL}
    if data.source == "hub":
        return pinned | {
            "revision": klue.HUB_COMMIT,
            "repository": data.mirror or klue.HUB_REPOSITORY,
        }
    with under_key(f"{key}.source"):
        if data.source == "sample":
            folder = SAMPLE_ROOT
        elif "/" in data.source or Path(data.source).exists():
            folder = local_folder(data.source)
            pinned["source"] = folder.as_posix()
        else:
            raise InputError(
                f"{data.source!r} is not sample, github, hub or a folder in {LOCAL_ROOT}/"
            )
    spec = load_spec(task)
    files = [*(spec.splits[split] for split in splits), *spec.companions]
    hashes = fingerprint(folder, (file.path for file in files))
    return pinned | {"revision": None, "folder": folder.as_posix(), "files": hashes}


def pin_pretrained(key: str, given: Pretrained, *parts: Choices) -> Record:
    """`parts` says which of a local folder's files count."""
    if HUB_ID.fullmatch(given.source) and not Path(given.source).exists():
        if not COMMIT.fullmatch(given.revision or ""):
            raise InputError(
                f"params.yaml: {key}.revision: {given.source} needs a full 40-character commit, "
                f"since branches and tags move. Commits are listed at "
                f"https://huggingface.co/{given.source}/commits/main"
            )
        return given.model_dump()
    with under_key(f"{key}.source"):
        folder = local_folder(given.source)
    if given.revision is not None:
        raise InputError(f"params.yaml: {key}.revision: set it to null for a local folder")
    names = [name for choices in parts for name in needed_files(folder, choices)]
    return {"source": folder.as_posix(), "revision": None, "files": fingerprint(folder, names)}
