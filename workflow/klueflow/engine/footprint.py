"""The disk and GPU memory that the due fine-tunes will take, from each checkpoint's config.json."""

import json
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from klueflow.base.files import Record
from klueflow.engine.forecast import FINETUNE
from klueflow.engine.plan import Plan
from klueflow.pretrained.hub import peek
from klueflow.record import paths

# Each size under BERT's name, and under DistilBERT's.
SIZES = (
    ("hidden_size", "dim"),
    ("intermediate_size", "hidden_dim"),
    ("num_hidden_layers", "n_layers"),
    ("vocab_size",),
)
# The embedding rows that a KLUE task trains, at most.
TOUCHED_ROWS = 32_000
# In the workspace and in DVC's cache.
COPIES = 2
# Weights, AdamW's two moments and the best weights so far; and the next save beside the last.
RESUME_COPIES = 8
FIXES = (
    "Free some space, or run fewer models or seeds. `store_as: fp16` halves the fine-tunes, and "
    "`dvc gc --workspace` drops earlier results from the cache."
)


@dataclass(frozen=True)
class Weights:
    """Counts of parameters."""

    pretrained: int
    trained: int

    @classmethod
    def of(cls, source: Record) -> "Weights | None":
        """None if the checkpoint is out of reach, or of a shape that is not known here."""
        with suppress(OSError, ValueError, TypeError, StopIteration):
            config = json.loads(
                peek(source["source"], source["revision"], "config.json")
                if source["revision"]
                else Path(source["source"], "config.json").read_bytes()
            )
            width, inner, depth, rows = [
                int(next(config[name] for name in names if name in config)) for names in SIZES
            ]
            layers = depth * (4 * width**2 + 2 * width * inner)
            return cls(layers + rows * width, layers + min(rows, TOUCHED_ROWS) * width)
        return None

    @property
    def training_bytes(self) -> int:
        """The frozen table, and each trained weight with its gradient and moments. No batch."""
        return 4 * (self.pretrained + 4 * self.trained)


@dataclass(frozen=True)
class Footprint:
    disk_bytes: int
    # By model, for those with a fine-tune due.
    weights: dict[str, Weights | None]

    @classmethod
    def of(cls, plan: Plan, due: Iterable[str]) -> "Footprint":
        weights: dict[str, Weights | None] = {}
        total = 0
        for name in {name for name in due if name.startswith(FINETUNE)} - plan.declared.idle:
            own = next(filter(paths.is_setting, plan.declared.stages[name].deps))
            if (model := Path(own).stem) not in weights:
                source = json.loads(plan.settings[paths.settings("checkpoint", model)])
                weights[model] = size = Weights.of(source)
                if size and not Path(paths.result("checkpoints", model)).exists():
                    total += COPIES * 4 * size.pretrained
            if size := weights[model]:
                is_half = json.loads(plan.settings[own]).get("store_as") == "fp16"
                total += COPIES * (2 if is_half else 4) * size.trained
        largest = max((size.trained for size in weights.values() if size), default=0)
        return cls(total + RESUME_COPIES * 4 * largest, dict(sorted(weights.items())))

    def lack_of_disk(self) -> str | None:
        if self.disk_bytes <= (free := shutil.disk_usage(".").free):
            return None
        return (
            f"The fine-tunes that are due take up to {in_gigabytes(self.disk_bytes)} of disk, and "
            f"{in_gigabytes(free)} is free."
        )


def in_gigabytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"


def warn_of_a_full_disk(plan: Plan, due: Iterable[str]) -> None:
    if lack := Footprint.of(plan, due).lack_of_disk():
        print(f"warning: this run may not fit. {lack} {FIXES}", file=sys.stderr)
