"""A fine-tuned model with all that it needs, from a revision of the workspace or from an export."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from klueflow.base.errors import InputError
from klueflow.base.files import Record, read_document

if TYPE_CHECKING:
    from klueflow.systems.encoder.training.model import TaskModel

ABOUT_FILE, HEAD_FILE = "klueflow.json", "head.safetensors"


@dataclass(frozen=True)
class FineTuned:
    # The task, model, seed, settings, vocabulary and lineage.
    about: Record
    tokenizer: Path
    weights: Path
    # None in an export, whose weights are whole.
    checkpoint: Path | None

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
        if not (path := Path(model, ABOUT_FILE)).is_file():
            raise InputError(f"{model} has no {ABOUT_FILE}, so it is not from `klueflow export`")
        about = read_document(path)
        if about["task"] != task or seed not in (None, about["seed"]):
            raise InputError(f"{model} is for {about['task']}, with seed {about['seed']}")
        return cls(about, Path(model), Path(model), None)

    def load(self) -> "TaskModel":
        import torch
        from safetensors.torch import load_file

        from klueflow.systems.encoder.training.encoder import Encoder
        from klueflow.systems.encoder.training.model import TaskModel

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

    def predict(self, rows: list[Record]) -> list[Record]:
        """Lines in the predictions format. Cut input is marked `cut`."""
        from klueflow.pretrained.runtime import Runtime
        from klueflow.systems.encoder.tokenization.aligner import aligner_class
        from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer

        task, settings = self.about["task"], self.about["settings"]
        runtime = Runtime.start(settings)
        aligner = aligner_class(task)(settings, self.about["vocabulary"])
        features = aligner.encode_all(rows, OffsetTokenizer(self.tokenizer / "tokenizer.json"))
        outputs = self.load().to(runtime.device).predict(features, runtime, f"predict {task}")
        pairs = zip(aligner.decode_all(features, outputs), features, strict=True)
        return [{**line, **({"cut": True} if feature["cut"] else {})} for line, feature in pairs]
