import torch
from torch import Tensor, nn

from klueflow.files import Record
from klueflow.training.head import NEVER, Encoded, Head, to_numpy

HIDDEN = 128
ECHO_REACHES = (1, 2, 4, 8, 16, 32)


def echo_density(echoes: Tensor) -> Tensor:
    """How much of the question recurs at each token, and at several ranges on either side."""
    totals = nn.functional.pad(echoes.cumsum(1), (1, 0)).float()
    here = torch.arange(echoes.shape[1], device=echoes.device)
    densities = [echoes.float()]
    for reach in ECHO_REACHES:
        before = totals[:, here] - totals[:, (here - reach).clamp(min=0)]
        after = totals[:, (here + 1 + reach).clamp(max=len(here))] - totals[:, here + 1]
        densities += [before / reach**0.5, after / reach**0.5]
    return torch.stack(densities, -1)


class MrcHead(Head):
    """Points at a start and an end, and decides separately whether there is an answer."""

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__(width, vocabulary)
        self.token = nn.Linear(width, HIDDEN)
        self.echo = nn.Linear(1 + 2 * len(ECHO_REACHES), HIDDEN)
        self.edges = nn.Linear(HIDDEN, 2)
        self.no_answer = nn.Linear(width + HIDDEN, 1)

    def forward(self, batch: Encoded) -> tuple[Tensor, Tensor]:
        echoes = self.echo(echo_density(batch.padded("echoes")))
        vectors = nn.functional.gelu(self.token(batch.hidden) + echoes)
        outside = ~batch.padded("in_passage").bool()
        edges = self.edges(vectors).masked_fill(outside[..., None], NEVER).log_softmax(1)
        likely_answer = (edges.exp().mean(-1, keepdim=True).detach() * vectors).sum(1)
        return edges, self.no_answer(torch.cat([batch.mean(), likely_answer], -1)).squeeze(-1)

    def loss(self, batch: Encoded) -> Tensor:
        edges, no_answer = self(batch)
        total = nn.functional.binary_cross_entropy_with_logits(
            no_answer, batch.values("unanswerable").float(), reduction="sum"
        )
        for example, feature in zip(edges, batch.features, strict=True):
            for edge, column in enumerate(("starts", "ends")):
                if right := sorted(set(feature[column])):
                    total = total - example[right, edge].logsumexp(0)
        return total

    def predict(self, batch: Encoded) -> list[Record]:
        edges, no_answer = map(to_numpy, self(batch))
        return [
            {"starts": edges[i, :size, 0], "ends": edges[i, :size, 1], "no_answer": no_answer[i]}
            for i, size in enumerate(batch.mask.sum(1).tolist())
        ]


HEAD = MrcHead
