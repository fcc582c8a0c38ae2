"""A fine-tuned model with all that it needs, from an up-to-date workspace or from an export."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from klueflow.errors import InputError, KlueflowError, name_some
from klueflow.files import Record, md5, read_document

if TYPE_CHECKING:
    from klueflow.training.model import TaskModel

ABOUT_FILE, HEAD_FILE = "klueflow.json", "head.safetensors"
SOURCE_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class FineTuned:
    # The task, model, seed, settings, vocabulary and lineage.
    about: Record
    tokenizer: Path
    weights: Path
    # None in an export, whose weights are whole.
    checkpoint: Path | None

    @classmethod
    def find(cls, task: str, model: str, seed: int | None = None) -> "FineTuned":
        """A model's name has no '/', so ./NAME is always a folder."""
        if "/" not in model:
            return cls._in_workspace(task, model, seed)
        if not (path := Path(model, ABOUT_FILE)).is_file():
            raise InputError(f"{model} has no {ABOUT_FILE}, so it is not from `klueflow export`")
        about = read_document(path)
        if about["task"] != task or seed not in (None, about["seed"]):
            raise InputError(f"{model} is for {about['task']}, with seed {about['seed']}")
        return cls(about, Path(model), Path(model), None)

    @classmethod
    def _in_workspace(cls, task: str, model: str, seed: int | None) -> "FineTuned":
        from klueflow.engine.plan import Plan
        from klueflow.lineage.snapshot import Run
        from klueflow.lineage.trace import trace

        plan = Plan()
        run = Run(task, model, plan.params.seeds[0] if seed is None else seed)
        if (stage := run.stage("predict")) not in plan.inputs:
            raise InputError(
                f"params.yaml has no {run} with seed {run.seed}. For an export, write ./{model}"
            )
        if {stage, run.stage("score")} & plan.check()[0]:
            raise KlueflowError(
                f"{run} is not up to date. Run: snakemake --cores 8 {run.path('scores')}"
            )
        lineage = trace(task, model)
        _require_same_code(lineage["code"]["predict"]["files"])
        about = run._asdict() | {
            "settings": json.loads(plan.settings[run.settings_path("align_eval")])
            | json.loads(plan.settings[run.settings_path("predict")]),
            "vocabulary": read_document(Path(f"results/vocabularies/{run}.json")),
            "lineage": lineage,
        }
        folders = (f"results/task_tokenizers/{run}", run.path("models"))
        return cls(about, Path(folders[0]), Path(folders[1]), Path("results/checkpoints", model))

    def load(self) -> "TaskModel":
        import torch
        from safetensors.torch import load_file

        from klueflow.training.encoder import Encoder
        from klueflow.training.model import TaskModel

        task, vocabulary = self.about["task"], self.about["vocabulary"]
        tokenizer = self.tokenizer / "tokenizer.json"
        if self.checkpoint:
            trusted = self.about["settings"].get("trust_code", False)
            return TaskModel.load(
                task, self.weights, self.checkpoint, tokenizer, vocabulary, trusted
            )
        network = TaskModel(task, Encoder(self.weights, tokenizer, torch.tensor([0])), vocabulary)
        network.head.load_state_dict(load_file(self.weights / HEAD_FILE))
        return network


def _require_same_code(recorded: dict[str, str]) -> None:
    """A workspace has its own copy, and an edited head could load the same weights."""
    here = {name: SOURCE_ROOT / name.removeprefix("workflow/") for name in recorded}
    if differing := [
        name
        for name, path in here.items()
        if not path.is_file() or md5(path.read_bytes()) != recorded[name]
    ]:
        raise KlueflowError(
            f"the model was made with other code than this klueflow's: {name_some(differing, 3)}. "
            "Put PYTHONPATH=workflow before the command, to use the workspace's."
        )
