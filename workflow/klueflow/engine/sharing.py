"""Keeps one copy on disk of weights that several stages give, by hard links.

No stage writes a file in place, and an edit by hand shows in the hash of every stage that has it.
"""

import filecmp
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from klueflow.engine.families import WILDCARD, Family, families, family_of

SCRATCH = Path(".klueflow")


def share_weights(stage: str, outputs: Iterable[str]) -> None:
    """For a job that has just run. It replaces only its own files, since others may be at work."""
    if "shared" in (family := family_of(stage)).traits:
        others = _weights_of(family)
        for path in _weights_in(map(Path, outputs)):
            _link_to_its_like(path, others)


def share_all_weights() -> None:
    """For when no job is at work. DVC makes a copy whenever it stores or restores an output."""
    for family in (family for family in families().values() if "shared" in family.traits):
        every = _weights_of(family)
        for place, path in enumerate(every):
            _link_to_its_like(path, every[:place])


def _weights_of(family: Family) -> list[Path]:
    outputs = (path for own in family.outputs for path in Path().glob(WILDCARD.sub("*", own)))
    return sorted(_weights_in(outputs))


def _weights_in(outputs: Iterable[Path]) -> Iterator[Path]:
    return (path for output in outputs for path in output.rglob("*.safetensors"))


def _link_to_its_like(path: Path, others: list[Path]) -> None:
    for other in (other for other in others if other != path):
        # Not every file system has hard links, and another job may remove its file just now.
        with suppress(OSError):
            if path.is_symlink() or path.samefile(other):
                return
            SCRATCH.mkdir(exist_ok=True)
            with TemporaryDirectory(dir=SCRATCH) as scratch:
                # Linked first, so that what is compared is what takes its place.
                os.link(other, link := Path(scratch, "link"))
                filecmp.clear_cache()
                if filecmp.cmp(path, link, shallow=False):
                    link.replace(path)
                    return
