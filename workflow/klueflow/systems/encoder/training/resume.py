"""A fine-tune's state between two steps, kept outside the hashed outputs."""

import json
import os
import shutil
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from klueflow.base.files import FORMAT_VERSION, Record, finished_folder, resume_file, value_sha256

SECONDS_BETWEEN_SAVES = 120


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    # The selection score by step, and the step whose weights the model ends with.
    checks: dict[int, float | None] = field(default_factory=dict)
    kept_step: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    # The scaler's state. Empty unless the precision is fp16.
    loss_scale: Record = field(default_factory=dict)

    @property
    def checks_without_gain(self) -> int:
        """Since the best score was first reached. An undefined score is no gain."""
        scores = list(self.checks.values())
        defined = [score for score in scores if score is not None]
        return len(scores) - (scores.index(max(defined)) + 1 if defined else 0)


class ResumePoint:
    def __init__(self, path: Path, key: str, seconds: float = SECONDS_BETWEEN_SAVES) -> None:
        """State that was saved under another key is never used."""
        self.path, self.key, self.seconds = path, key, seconds
        self._saved_at = time.monotonic()

    @classmethod
    def of_this_job(
        cls, name: str, environment: Record, inputs: str | None = None
    ) -> "ResumePoint | None":
        """Without a hash of `inputs`, it takes the one that the engines pass for the stage."""
        if not (inputs := inputs or os.environ.get("KLUEFLOW_INPUT_KEY")):
            return None
        seconds = float(os.environ.get("KLUEFLOW_SAVE_SECONDS", SECONDS_BETWEEN_SAVES))
        key = value_sha256([FORMAT_VERSION, inputs, environment])
        return cls(resume_file(name), key, seconds)

    def keep_finished(self, weights: Path) -> None:
        """For a job that trains several models. An engine removes a failed job's outputs."""
        kept = finished_folder(self.path) / self.key
        shutil.copytree(weights, unfinished := kept.with_suffix(".tmp"), dirs_exist_ok=True)
        for path in unfinished.iterdir():
            with path.open("rb") as stream:
                os.fsync(stream.fileno())
        os.replace(unfinished, kept)

    def restore_finished(self, weights: Path) -> bool:
        if is_there := (kept := finished_folder(self.path) / self.key).is_dir():
            shutil.copytree(kept, weights)
            print(f"{weights} was finished before", flush=True)
        return is_there

    def save_if_due(
        self, model: nn.Module, optimizer: torch.optim.Optimizer, history: History
    ) -> None:
        if time.monotonic() - self._saved_at < self.seconds:
            return
        parts = {"model": model.state_dict(), "best": history.best_weights}
        parts |= {str(index): own for index, own in optimizer.state_dict()["state"].items()}
        parts["random"] = {"cpu": torch.get_rng_state()}
        if (device := next(model.parameters()).device.type) != "cpu":
            parts["random"][device] = torch.get_device_module(device).get_rng_state()
        tensors = {
            f"{part}/{name}": value.cpu().contiguous()
            for part, own in parts.items()
            for name, value in own.items()
        }
        progress = json.dumps(
            [history.losses, [*history.checks.items()], history.kept_step, history.loss_scale]
        )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.path.with_suffix(".tmp")
        try:
            save_file(tensors, unfinished, {"key": self.key, "progress": progress})
            with unfinished.open("rb") as stream:
                os.fsync(stream.fileno())
            os.replace(unfinished, self.path)
        except (OSError, SafetensorError) as error:
            # The training itself can still finish.
            unfinished.unlink(missing_ok=True)
            print(f"warning: could not save {self.path}: {error}", file=sys.stderr)
        self._saved_at = time.monotonic()

    def restore(self, model: nn.Module, optimizer: torch.optim.Optimizer) -> History | None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            with safe_open(self.path, "pt") as stored:
                if (about := stored.metadata())["key"] != self.key:
                    return None
                for name in stored.keys():  # noqa: SIM118
                    part, _, inner = name.partition("/")
                    parts[part][inner] = stored.get_tensor(name).clone()
        except (OSError, SafetensorError):
            return None
        model.load_state_dict(parts["model"])
        moments = {int(part): own for part, own in parts.items() if part.isdecimal()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        torch.set_rng_state(parts["random"].pop("cpu"))
        for device, state in parts["random"].items():
            torch.get_device_module(device).set_rng_state(state)
        losses, checks, kept_step, loss_scale = json.loads(about["progress"])
        print(f"resuming after step {len(losses)}", flush=True)
        return History(losses, dict(checks), kept_step, parts["best"], loss_scale)
