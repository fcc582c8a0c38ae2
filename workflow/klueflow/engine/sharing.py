"""Keeps one copy on disk of large files that several stages give, by hard links.

No stage writes a file in place, and an edit by hand shows in the hash of every stage that has it.
A checkpoint is also one file with its object in DVC's cache. It can be fetched again, whereas
fine-tuned weights need a copy that such an edit cannot reach.
"""

import filecmp
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from dvc.repo import Repo

from klueflow.engine.families import WILDCARD, Family, families, family_of

SCRATCH = Path(".klueflow")
LARGE_FILES = ("*.safetensors", "tokenizer.json")
READ_ONLY = 0o444


def share_weights(stage: str, outputs: Iterable[str]) -> None:
    """For a job that has just run. It replaces only its own files, since others may be at work."""
    if "shared" in (family := family_of(stage)).traits:
        others = _large_files_of(family)
        for path in _large_files_in(map(Path, outputs)):
            _link_to_its_like(path, others)


def share_all_weights(repo: Repo | None = None) -> None:
    """For when no job is at work. DVC makes a copy whenever it stores or restores an output."""
    for family in (family for family in families().values() if "shared" in family.traits):
        distinct: list[Path] = []
        for path in _large_files_of(family):
            if not _link_to_its_like(path, distinct):
                distinct.append(path)
                if repo and path.suffix == ".safetensors":
                    _share_with_the_cache(repo, path)


def _share_with_the_cache(repo: Repo, path: Path) -> None:
    """Not with a cache elsewhere, on which other workspaces rely."""
    _, known = repo.state.get(str(repo.root_dir / path), repo.fs)
    stored = known and Path(repo.cache.local.oid_to_path(known.value)).resolve()
    if stored and stored.is_relative_to(Path.cwd()) and _link_to_its_like(stored, [path]):
        with suppress(OSError):
            stored.chmod(READ_ONLY)


def _large_files_of(family: Family) -> list[Path]:
    outputs = (path for own in family.outputs for path in Path().glob(WILDCARD.sub("*", own)))
    return sorted(_large_files_in(outputs))


def _large_files_in(outputs: Iterable[Path]) -> Iterator[Path]:
    return (path for output in outputs for name in LARGE_FILES for path in output.rglob(name))


def _link_to_its_like(path: Path, others: list[Path]) -> bool:
    """Whether it is now one file with one of them."""
    for other in (other for other in others if other != path):
        # Not every file system has hard links, and another job may remove its file just now.
        with suppress(OSError):
            if path.is_symlink() or path.stat().st_size != other.stat().st_size:
                continue
            if path.samefile(other):
                return True
            SCRATCH.mkdir(exist_ok=True)
            with TemporaryDirectory(dir=SCRATCH) as scratch:
                # Linked first, so that what is compared is what takes its place.
                os.link(other, link := Path(scratch, "link"))
                filecmp.clear_cache()
                if filecmp.cmp(path, link, shallow=False):
                    link.replace(path)
                    return True
    return False
