"""Finds a fine-tuned model: in a revision of the workspace, or in an export."""

from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.files import AnyPath
from klueflow.systems.encoder.export_files import ABOUT_FILE, HEAD_FILE
from klueflow.systems.encoder.finetuned import FineTunedModel

__all__ = ["ABOUT_FILE", "HEAD_FILE", "FineTuned"]


class FineTuned(FineTunedModel):
    @classmethod
    def find(
        cls, task: str, model: AnyPath, seed: int | None = None, revision: str = "workspace"
    ) -> "FineTuned":
        """A model's name has no '/', so ./NAME is always a folder."""
        if isinstance(model, str) and "/" not in model:
            from klueflow.using.recorded import recorded_model

            return recorded_model(task, model, seed, revision)
        if revision != "workspace":
            raise InputError(f"{model} is an export, so it has no revisions. Leave out --rev.")
        about = (found := cls.in_folder(Path(model))).about
        if task not in (about["task"], found.like) or seed not in (None, about["seed"]):
            raise InputError(f"{model} is for {about['task']}, with seed {about['seed']}")
        return found

    @classmethod
    def in_folder(cls, folder: Path) -> "FineTuned":
        for name in (ABOUT_FILE, HEAD_FILE, "tokenizer.json"):
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}, so it is not from `klueflow export`")
        return cls.exported(folder)
