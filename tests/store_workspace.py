"""Stores a small finished workspace of this release, for later ones to open. Run once a release."""

import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from engines import run
from support import ROOT, SMALL_TASKS, make_workspace
from tiny_models import save_checkpoint

# For their size: the pages with their scripts, and the cache's copies of the results.
LEFT_OUT = {"report.html", "data_docs", "files", ".git", ".snakemake", "__pycache__", "logs", "tmp"}


def without_the_machine(entry):
    if LEFT_OUT & set(Path(entry.name).parts):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        checkpoint = save_checkpoint(Path(scratch, "tiny"))
        run(study := make_workspace(Path(scratch, "study"), checkpoint, SMALL_TASKS))
        target = ROOT / f"tests/stored/{version('klueflow')}.tar.xz"
        target.parent.mkdir(exist_ok=True)
        with tarfile.open(target, "x:xz", preset=9) as archive:
            archive.add(study, "study", filter=without_the_machine)
