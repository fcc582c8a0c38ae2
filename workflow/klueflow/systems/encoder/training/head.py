"""What a task supplies on top of the encoder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from klueflow.base.files import Record
from klueflow.base.plugins import task_part

# The padding for targets, which cross_entropy skips.
IGNORE = -100
# A logit that softmax turns into 0 and that stays finite in every precision.
NEVER = -1e4


@dataclass(frozen=True)
class Encoded:
    """A batch after the encoder. An example's windows lie end to end along its positions."""

    features: list[Record]
    hidden: Tensor  # example, position, width
    mask: Tensor  # example, position

    def values(self, column: str) -> Tensor:
        return torch.tensor([f[column] for f in self.features], device=self.hidden.device)

    def padded(self, column: str, fill: int = 0) -> Tensor:
        rows = [torch.tensor(f[column], dtype=torch.long) for f in self.features]
        return pad_sequence(rows, batch_first=True, padding_value=fill).to(self.hidden.device)

    def at(self, column: str) -> tuple[Tensor, Tensor]:
        """The vectors at the positions that a column lists, and which are not padding."""
        positions = self.padded(column, fill=-1)
        index = positions.clamp(min=0)[..., None].expand(-1, -1, self.hidden.shape[-1])
        return self.hidden.gather(1, index), positions >= 0

    def mean(self) -> Tensor:
        return masked_mean(self.hidden, self.mask)


def masked_mean(vectors: Tensor, mask: Tensor) -> Tensor:
    return (vectors * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def to_numpy(values: Tensor) -> np.ndarray:
    return (values.float() if values.is_floating_point() else values).cpu().numpy()


class Head(nn.Module, ABC):
    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__()

    def units(self, feature: Record) -> int:
        """How many terms the example adds to the loss, which is a mean over the whole batch."""
        return 1

    @abstractmethod
    def loss(self, batch: Encoded) -> Tensor:
        """Summed, so that micro-batches add up to the batch."""

    @abstractmethod
    def predict(self, batch: Encoded) -> list[Record]:
        """One output per example, for the task's aligner to decode."""


class Pooler(nn.Module):
    """One vector for an example: the mean, or `transformers`' dense layer on the first token."""

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__()
        self.dense = nn.Linear(width, width) if vocabulary.get("pooling") == "cls" else None

    def forward(self, batch: Encoded) -> Tensor:
        return self.dense(batch.hidden[:, 0]).tanh() if self.dense else batch.mean()


class LabelHead(Head):
    """A linear classifier on the pooled vector."""

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__(width, vocabulary)
        self.pooler = Pooler(width, vocabulary)
        self.classifier = nn.Linear(width, len(vocabulary["labels"]))

    def forward(self, batch: Encoded) -> Tensor:
        return self.classifier(self.pooler(batch))

    def loss(self, batch: Encoded) -> Tensor:
        return nn.functional.cross_entropy(self(batch), batch.values("label"), reduction="sum")

    def predict(self, batch: Encoded) -> list[Record]:
        return [{"probabilities": row} for row in to_numpy(self(batch).float().softmax(-1))]


def head_class(task: str) -> type[Head]:
    found: type[Head] = task_part(task, "head", "HEAD")
    return found
