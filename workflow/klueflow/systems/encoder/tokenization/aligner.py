"""What a task supplies to turn rows into model inputs, and model outputs into predictions."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import ClassVar, cast

import numpy as np

from klueflow.base.files import Record
from klueflow.base.plugins import task_part
from klueflow.base.shapes import Line
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer, Span
from klueflow.systems.encoder.tokenization.statistics import count_tokens
from klueflow.systems.encoder.tokenization.windows import cut_to_fit

CONFIDENCE_PLACES = 6


class Aligner(ABC):
    text_columns: ClassVar[tuple[str, ...]]

    def __init__(self, settings: Record, vocabulary: Record) -> None:
        self.settings = settings
        self.vocabulary = vocabulary

    @classmethod
    @abstractmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        """Labels and other inventories, which also size the head.

        `settings["labels"]` lists the values that a row's label may take.
        """

    @classmethod
    def texts(cls, row: Record) -> list[str]:
        """The row's own text, for statistics and for training a vocabulary."""
        return [row[column] for column in cls.text_columns]

    def gold_spans(self, row: Record) -> Iterable[Span]:
        """The entities or answers in the first text, whose edges a tokenizer may miss."""
        return ()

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

    def explain(self, feature: Record, output: Record, line: Line) -> Record:
        """What a model's line has besides its prediction, such as `confidence`."""
        return {}

    def encode_for_training(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        feature = self.encode(row, tokenizer)
        return feature | self.targets(row, feature)

    def encode_all(self, rows: list[Record], tokenizer: OffsetTokenizer) -> list[Record]:
        return [{"id": row["id"], **self.encode(row, tokenizer)} for row in rows]

    def encode_and_count(
        self,
        rows: list[Record],
        tokenizer: OffsetTokenizer,
        training: bool = False,
        labelled: bool = True,
    ) -> tuple[list[Record], Counter[str]]:
        """The features, and the counts behind the alignment report."""
        encode = self.encode_for_training if training else self.encode
        features, counts = [], Counter[str]()
        for row in rows:
            feature = {"id": row["id"], **encode(row, tokenizer)}
            features.append(feature)
            windows = feature["input_ids"]
            if not training:
                feature["unknown"] = any(tokenizer.unknown_id in window for window in windows)
            counts.update(
                examples=1,
                tokens=sum(map(len, windows)),
                windowed=int(len(windows) > 1),
                cut=int(feature["cut"]),
            )
            for number, text in enumerate(self.texts(row)):
                gold = self.gold_spans(row) if labelled and number == 0 else ()
                counts.update(count_tokens(tokenizer.split(text), tokenizer.unknown_id, gold))
        return features, counts

    def best_reachable(self, rows: list[Record], features: list[Record]) -> list[Line]:
        """The predictions of a perfect head: gold, sent through alignment and decoding."""
        pairs = zip(rows, features, strict=True)
        outputs = [self.ideal_output(feature, self.targets(row, feature)) for row, feature in pairs]
        return self.decode_all(features, outputs)

    def decode_all(self, features: list[Record], outputs: list[Record]) -> list[Line]:
        pairs = zip(features, outputs, strict=True)
        return [cast(Line, {"id": own["id"], **self.decode(own, output)}) for own, output in pairs]

    def predictions(self, features: list[Record], outputs: list[Record]) -> list[Line]:
        """From a trained head's outputs."""
        each = zip(features, outputs, self.decode_all(features, outputs), strict=True)
        return [cast(Line, line | self.explain(own, output, line)) for own, output, line in each]


def confidence(log_probability: float) -> Record:
    return {"confidence": round(min(math.exp(log_probability), 1.0), CONFIDENCE_PLACES)}


class LabelAligner(Aligner):
    """For tasks that give one label to one or two texts."""

    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        return {"labels": list(settings["labels"]), "pooling": settings.get("pooling", "mean")}

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        return cut_to_fit(tokenizer, self.texts(row), self.settings["max_length"])

    def targets(self, row: Record, feature: Record) -> Record:
        return {"label": self.vocabulary["labels"].index(row["label"])}

    def ideal_output(self, feature: Record, targets: Record) -> Record:
        return {"probabilities": np.eye(len(self.vocabulary["labels"]))[targets["label"]]}

    def decode(self, feature: Record, output: Record) -> Record:
        return {"prediction": self.vocabulary["labels"][output["probabilities"].argmax()]}

    def explain(self, feature: Record, output: Record, line: Line) -> Record:
        return confidence(math.log(output["probabilities"].max()))


def aligner_class(task: str) -> type[Aligner]:
    found: type[Aligner] = task_part(task, "align", "ALIGNER")
    return found
