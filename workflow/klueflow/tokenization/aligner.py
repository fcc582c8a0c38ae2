"""What a task supplies to turn rows into model inputs, and model outputs into predictions."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from klueflow.files import Record
from klueflow.tasks import task_part
from klueflow.tokenization.offsets import OffsetTokenizer
from klueflow.tokenization.windows import cut_to_fit


class Aligner(ABC):
    def __init__(self, settings: Record, vocabulary: Record) -> None:
        self.settings = settings
        self.vocabulary = vocabulary

    @classmethod
    @abstractmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        """Labels and other inventories, which also size the head."""

    @abstractmethod
    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        """The model's input. It holds nothing of the answer."""

    @abstractmethod
    def targets(self, row: Record, feature: Record) -> Record:
        """The gold answer in the head's terms."""

    @abstractmethod
    def ideal_output(self, feature: Record, targets: Record) -> Record:
        """What a perfect head would put out."""

    @abstractmethod
    def decode(self, feature: Record, output: Record) -> Record:
        """One line of the predictions file, less its id."""

    def encode_for_training(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        feature = self.encode(row, tokenizer)
        return feature | self.targets(row, feature)

    def encode_all(self, rows: list[Record], tokenizer: OffsetTokenizer) -> list[Record]:
        return [{"id": row["id"], **self.encode(row, tokenizer)} for row in rows]

    def best_reachable(self, rows: list[Record], features: list[Record]) -> list[Record]:
        """The predictions of a perfect head: gold, sent through alignment and decoding."""
        pairs = zip(rows, features, strict=True)
        outputs = [self.ideal_output(feature, self.targets(row, feature)) for row, feature in pairs]
        return self.decode_all(features, outputs)

    def decode_all(self, features: list[Record], outputs: list[Record]) -> list[Record]:
        pairs = zip(features, outputs, strict=True)
        return [{"id": feature["id"], **self.decode(feature, output)} for feature, output in pairs]


class LabelAligner(Aligner):
    """For tasks that give one label to one or two texts."""

    labels: ClassVar[tuple[str, ...]]
    text_columns: ClassVar[tuple[str, ...]]

    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        return {"labels": list(cls.labels)}

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        texts = [row[column] for column in self.text_columns]
        return cut_to_fit(tokenizer, texts, self.settings["max_length"])

    def targets(self, row: Record, feature: Record) -> Record:
        return {"label": self.vocabulary["labels"].index(row["label"])}

    def ideal_output(self, feature: Record, targets: Record) -> Record:
        return {"probabilities": np.eye(len(self.vocabulary["labels"]))[targets["label"]]}

    def decode(self, feature: Record, output: Record) -> Record:
        return {"prediction": self.vocabulary["labels"][output["probabilities"].argmax()]}


def describe_features(split: str, features: list[Record], available: int) -> Record:
    return {
        "split": split,
        "available": available,
        "examples": len(features),
        "tokens": sum(len(window) for feature in features for window in feature["input_ids"]),
        "windowed": sum(len(feature["input_ids"]) > 1 for feature in features),
        "cut": sum(feature["cut"] for feature in features),
    }


def aligner_class(task: str) -> type[Aligner]:
    found: type[Aligner] = task_part(task, "align", "ALIGNER")
    return found
