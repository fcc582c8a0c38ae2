from torch import Tensor, nn

from klueflow.base.files import Record
from klueflow.systems.encoder.training.head import IGNORE, Encoded, Head, to_numpy

HIDDEN = 256
PLACES = 16


class NerHead(Head):
    """Tags a character from its token's vector, itself, its place and its neighbours."""

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__(width, vocabulary)
        self.token = nn.Linear(width, HIDDEN)
        self.character = nn.Embedding(len(vocabulary["characters"]), HIDDEN)
        self.place = nn.Embedding(PLACES, HIDDEN)
        for embedding in (self.character, self.place):
            nn.init.normal_(embedding.weight, std=0.1)
        self.neighbours = nn.Conv1d(HIDDEN, HIDDEN, kernel_size=5, padding=2)
        self.classifier = nn.Linear(HIDDEN, len(vocabulary["labels"]))

    def units(self, feature: Record) -> int:
        return len(feature["positions"])

    def forward(self, batch: Encoded) -> Tensor:
        tokens, real = batch.at("positions")
        vectors = self.token(tokens) + self.character(batch.padded("characters"))
        vectors = (vectors + self.place(batch.padded("places"))) * real[..., None]
        context = self.neighbours(vectors.transpose(1, 2)).transpose(1, 2)
        return self.classifier(nn.functional.gelu(vectors + context))

    def loss(self, batch: Encoded) -> Tensor:
        tags = batch.padded("tags", IGNORE).flatten()
        return nn.functional.cross_entropy(self(batch).flatten(0, 1), tags, reduction="sum")

    def predict(self, batch: Encoded) -> list[Record]:
        pairs = zip(to_numpy(self(batch).log_softmax(-1)), batch.features, strict=True)
        return [{"scores": scores[: self.units(feature)]} for scores, feature in pairs]


HEAD = NerHead
