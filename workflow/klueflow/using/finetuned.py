"""Finds a fine-tuned model: in a revision of the workspace, or in an export."""

from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.systems.encoder.finetuned import ABOUT_FILE, HEAD_FILE, FineTunedModel

__all__ = ["ABOUT_FILE", "HEAD_FILE", "FineTuned"]


class FineTuned(FineTunedModel):
    @classmethod
    def find(
        cls, task: str, model: str, seed: int | None = None, revision: str = "workspace"
    ) -> "FineTuned":
        """A model's name has no '/', so ./NAME is always a folder."""
        if "/" not in model:
            from klueflow.using.recorded import recorded_model

            return recorded_model(task, model, seed, revision)
        if revision != "workspace":
            raise InputError(f"{model} is an export, so it has no revisions. Leave out --rev.")
        if not Path(model, ABOUT_FILE).is_file():
            raise InputError(f"{model} has no {ABOUT_FILE}, so it is not from `klueflow export`")
        about = (found := cls.exported(Path(model))).about
        if task not in (about["task"], found.like) or seed not in (None, about["seed"]):
            raise InputError(f"{model} is for {about['task']}, with seed {about['seed']}")
        return found
