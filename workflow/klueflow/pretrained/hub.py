"""Files from the Hugging Face Hub, through its download cache."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from klueflow.base.errors import InputError, KlueflowError
from klueflow.base.files import file_sha256
from klueflow.data.hub_faults import advice_after, patiently

PEEK_SECONDS = 5


def download_snapshot(repository: str, commit: str, patterns: Sequence[str]) -> Path:
    for _ in range(2):
        folder = _download(repository, commit, patterns)
        fetched = {path for pattern in patterns for path in folder.glob(pattern)}
        if not (damaged := sorted(filter(_is_damaged, fetched))):
            return folder
        for path in damaged:
            path.resolve().unlink(missing_ok=True)
            path.unlink(missing_ok=True)
    raise KlueflowError(f"{damaged[0].name} of {repository} arrived twice with a wrong checksum")


def _download(repository: str, commit: str, patterns: Sequence[str]) -> Path:
    from httpx2 import HTTPError
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError

    try:
        return Path(
            patiently(snapshot_download, repository, revision=commit, allow_patterns=[*patterns])
        )
    except (HTTPError, HFValidationError, OSError, RuntimeError) as error:
        raise InputError(
            f"could not fetch {repository} at {commit}: {error}{advice_after(error)}"
        ) from None


def checked_sha256(path: Path) -> str:
    """Of a file in a snapshot. A large one was checked against its link as it was fetched."""
    linked = path.readlink().name if path.is_symlink() else ""
    return linked if len(linked) == 64 else file_sha256(path)


def _is_damaged(path: Path) -> bool:
    """The client checks sizes alone. It links each file to a blob, named by the Hub's checksum."""
    if not path.is_symlink():
        return False
    if len(checksum := path.readlink().name) == 64:
        return file_sha256(path) != checksum
    # A small file has git's.
    content = path.read_bytes()
    blob = b"blob %d\0%b" % (len(content), content)
    return len(checksum) == 40 and hashlib.sha1(blob, usedforsecurity=False).hexdigest() != checksum


def peek(repository: str, commit: str, name: str, may_use_cache: bool = True) -> bytes:
    """A small file, in one try. It is not cached, where it would pass for a whole snapshot."""
    from httpx2 import HTTPError
    from huggingface_hub import get_session, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.utils import build_hf_headers

    cached = may_use_cache and try_to_load_from_cache(repository, name, revision=commit)
    if isinstance(cached, str):
        return Path(cached).read_bytes()
    url = hf_hub_url(repository, name, revision=commit)
    try:
        reply = get_session().get(url, headers=build_hf_headers(), timeout=PEEK_SECONDS)
        return reply.raise_for_status().content
    except HTTPError as error:
        raise OSError(str(error).partition("\n")[0]) from None
