from torch import Tensor, nn

from klueflow.base.files import Record
from klueflow.systems.encoder.training.head import Encoded, Head, Pooler, to_numpy

MIDDLE_OF_SCALE = 2.5


class StsHead(Head):
    """Linear regression on the pooled vector."""

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__(width, vocabulary)
        self.pooler = Pooler(width, vocabulary)
        self.regressor = nn.Linear(width, 1)

    def forward(self, batch: Encoded) -> Tensor:
        return self.regressor(self.pooler(batch)).squeeze(-1).float() + MIDDLE_OF_SCALE

    def loss(self, batch: Encoded) -> Tensor:
        return nn.functional.mse_loss(self(batch), batch.values("similarity"), reduction="sum")

    def predict(self, batch: Encoded) -> list[Record]:
        return [{"similarity": value} for value in to_numpy(self(batch))]


HEAD = StsHead
