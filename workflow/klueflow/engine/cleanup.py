"""Removes results that could be taken for current ones. Their content stays in DVC's cache."""

import shutil
from contextlib import suppress
from pathlib import Path

from klueflow.engine.declared import Declared
from klueflow.engine.families import WILDCARD, families, family_of
from klueflow.engine.pipeline import SUMMARY_FILE, Pipeline
from klueflow.files import RESUME_FOLDER


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_summary() -> None:
    """With all that is written beside it."""
    for name in (
        "summary.md",
        "summary.tex",
        "comparisons.tsv",
        "composite.tsv",
        "rankings.tsv",
        "main_scores.tsv",
        "report.html",
    ):
        remove(SUMMARY_FILE.with_name(name))
    remove(SUMMARY_FILE)


def remove_resume_point(stage: str) -> None:
    """Left to the engine, so that a kill before the result is stored costs only the last steps."""
    family, _, run = stage.partition("@")
    if family == "finetune":
        remove(RESUME_FOLDER / f"{run}.safetensors")


def remove_stale_scores(pipeline: Declared, stale: set[str]) -> None:
    """Otherwise a failure upstream would leave them for `dvc metrics show` to present."""
    for path, owner in pipeline.owners.items():
        if owner in stale and "shown" in family_of(owner).traits:
            remove(Path(path))


def prune(pipeline: Pipeline) -> None:
    """Removes the outputs of tasks, models and seeds that left params.yaml."""
    owned = set(map(Path, pipeline.owners))
    # One stage's pattern can also fit a folder around, or a part of, another's output.
    needed = owned | {parent for path in owned for parent in path.parents}
    for family in families().values():
        for pattern in family.outputs:
            for path in list(Path().glob(WILDCARD.sub("*", pattern))):
                if path not in needed and owned.isdisjoint(path.parents):
                    remove(path)
                    # Stops at the first folder that still holds something.
                    with suppress(OSError):
                        for parent in path.parents:
                            parent.rmdir()
