import torch
from torch import Tensor, nn

from klueflow.base.files import Record
from klueflow.systems.encoder.training.head import NEVER, Encoded, Head, to_numpy

HIDDEN = 128
# In tokens. A longer answer is not trained on.
WIDTHS = 128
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
    """Scores a span by its start, end and width, and decides apart whether there is an answer."""

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__(width, vocabulary)
        self.token = nn.Linear(width, HIDDEN)
        self.echo = nn.Linear(1 + 2 * len(ECHO_REACHES), HIDDEN)
        self.edges = nn.Linear(HIDDEN, 2)
        # Answers are short, and a small training set would be slow to show that.
        self.widths = nn.Parameter(-torch.arange(WIDTHS) / 3)
        self.no_answer = nn.Linear(width + HIDDEN, 1)

    def forward(self, batch: Encoded) -> tuple[Tensor, Tensor, Tensor]:
        """A span's log probability is the sum of its start's, end's and width's scores."""
        echoes = self.echo(echo_density(batch.padded("echoes")))
        vectors = nn.functional.gelu(self.token(batch.hidden) + echoes)
        outside = ~batch.padded("in_passage").bool()
        starts, ends = self.edges(vectors).float().masked_fill(outside[..., None], NEVER).unbind(-1)
        following = nn.functional.pad(ends, (0, WIDTHS - 1), value=NEVER).unfold(1, WIDTHS, 1)
        from_each = starts + (following + self.widths).logsumexp(-1)
        likely_answer = (from_each.softmax(1).detach()[..., None] * vectors).sum(1)
        no_answer = self.no_answer(torch.cat([batch.mean(), likely_answer], -1)).squeeze(-1)
        return starts - from_each.logsumexp(1, keepdim=True), ends, no_answer

    def loss(self, batch: Encoded) -> Tensor:
        starts, ends, no_answer = self(batch)
        total = nn.functional.binary_cross_entropy_with_logits(
            no_answer, batch.values("unanswerable").float(), reduction="sum"
        )
        for i, feature in enumerate(batch.features):
            spans = sorted(set(zip(feature["starts"], feature["ends"], strict=True)))
            if right := [
                (first, last, last - first) for first, last in spans if last - first < WIDTHS
            ]:
                first, last, width = map(list, zip(*right, strict=True))
                total = total - (starts[i, first] + ends[i, last] + self.widths[width]).logsumexp(0)
        return total

    def predict(self, batch: Encoded) -> list[Record]:
        starts, ends, no_answer, widths = map(to_numpy, (*self(batch), self.widths.detach()))
        return [
            {
                "starts": starts[i, :n],
                "ends": ends[i, :n],
                "widths": widths,
                "no_answer": no_answer[i],
            }
            for i, n in enumerate(batch.mask.sum(1).tolist())
        ]


HEAD = MrcHead
