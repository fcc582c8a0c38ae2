"""A fine-tuned model with all that it needs, from a revision of the workspace or from an export."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from klueflow.base.files import Record, read_document
from klueflow.systems.encoder.export_files import ABOUT_FILE, HEAD_FILE

if TYPE_CHECKING:
    from klueflow.pretrained.runtime import Runtime
    from klueflow.systems.encoder.training.model import TaskModel


@dataclass(frozen=True)
class FineTunedModel:
    # The task, model, seed, settings, vocabulary and lineage.
    about: Record
    tokenizer: Path
    weights: Path
    # None in an export, whose weights are whole.
    checkpoint: Path | None

    @property
    def like(self) -> str:
        """The task whose code runs it."""
        return str(self.about["settings"].get("like", self.about["task"]))

    @classmethod
    def exported(cls, folder: Path) -> Self:
        return cls(read_document(folder / ABOUT_FILE), folder, folder, None)

    def load(self) -> "TaskModel":
        import torch
        from safetensors.torch import load_file

        from klueflow.systems.encoder.training.encoder import Encoder
        from klueflow.systems.encoder.training.model import TaskModel

        task, vocabulary = self.like, self.about["vocabulary"]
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

        runtime = Runtime.start(self.about["settings"])
        return Predictor(self, runtime).predict(rows, f"predict {self.like}")


class Predictor:
    """Loads a model once, for any number of checked rows."""

    def __init__(self, model: FineTunedModel, runtime: "Runtime") -> None:
        from klueflow.systems.encoder.tokenization.aligner import aligner_class
        from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer

        self.aligner = aligner_class(model.like)(model.about["settings"], model.about["vocabulary"])
        self.tokenizer = OffsetTokenizer(model.tokenizer / "tokenizer.json")
        self.network, self.runtime = model.load().to(runtime.device).eval(), runtime

    def cuts_any(self, rows: list[Record]) -> bool:
        return any(self.aligner.encode(row, self.tokenizer)["cut"] for row in rows)

    def predict(
        self, rows: list[Record], title: str = "", advance: Callable[[int], object] | None = None
    ) -> list[Record]:
        features = self.aligner.encode_all(rows, self.tokenizer)
        outputs = self.network.predict(features, self.runtime, title, advance)
        pairs = zip(self.aligner.predictions(features, outputs), features, strict=True)
        return [{**line, **({"cut": True} if feature["cut"] else {})} for line, feature in pairs]
