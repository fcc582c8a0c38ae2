"""A fine-tuned model with all that it needs, from an up-to-date workspace or from an export."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from klueflow.errors import InputError, KlueflowError, name_some
from klueflow.files import Record, md5, read_document

if TYPE_CHECKING:
    from klueflow.lineage.freshness import Freshness
    from klueflow.lineage.snapshot import Run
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
        from klueflow.lineage.freshness import Freshness
        from klueflow.lineage.revisions import resolve
        from klueflow.lineage.snapshot import Run
        from klueflow.lineage.trace import chain_of
        from klueflow.settings.params import load_params

        params, snapshot = load_params(Path("params.yaml")), resolve()
        run = Run(task, model, params.seeds[0] if seed is None else seed)
        if not (task in params.tasks and model in params.models and run.seed in params.seeds):
            raise InputError(
                f"params.yaml has no {run} with seed {run.seed}. For an export, write ./{model}"
            )
        _require_usable(freshness := Freshness(snapshot), run)
        lineage = chain_of(snapshot, Run(task, model), freshness)
        _require_same_code(lineage["code"]["predict"]["files"])
        about = run._asdict() | {
            "settings": json.loads((freshness.settings or {})[run.settings_path("align_eval")])
            | json.loads((freshness.settings or {})[run.settings_path("predict")]),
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


def _require_usable(freshness: "Freshness", run: "Run") -> None:
    """All of its seeds count, since an export's card gives their mean."""
    from klueflow.lineage.reasons import advice, in_brief, refuse_bad_input

    if reasons := freshness.against_pair(run._replace(seed=None)):
        refuse_bad_input(reasons)
        raise KlueflowError(
            f"{run} is not up to date, but stale: {in_brief(reasons)}{advice(reasons)}"
        )
    makers = (run.stage(family) for family in ("checkpoint", "align", "finetune"))
    read = freshness.declared.stages[run.stage("predict")].deps
    if absent := [path for stage in makers for path in freshness.absent(stage) if path in read]:
        raise KlueflowError(
            f"{name_some(absent, 3)} is not here. Run `dvc checkout`, or in a clone `dvc pull`."
        )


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
