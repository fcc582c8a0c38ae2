import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, pad
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from klueflow.base.files import Record
from klueflow.systems.encoder.training.head import IGNORE, NEVER, Encoded, Head, to_numpy

HIDDEN = 256
MAX_DISTANCE = 10


class Biaffine(nn.Module):
    """Scores every (word, head) pair, once per output."""

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__()
        self.as_word = nn.Linear(HIDDEN, size)
        self.as_head = nn.Linear(HIDDEN, size)
        self.weight = nn.Parameter(torch.zeros(outputs, size + 1, size + 1))

    def forward(self, words: Tensor, heads: Tensor) -> Tensor:
        left = pad(gelu(self.as_word(words)), (0, 1), value=1.0)
        right = pad(gelu(self.as_head(heads)), (0, 1), value=1.0)
        return torch.einsum("bwi,oij,bhj->bwho", left, self.weight, right)


class DpHead(Head):
    """A BiLSTM over words, then biaffine arcs and labels."""

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__(width, vocabulary)
        self.word = nn.Linear(2 * width, HIDDEN)
        pos_count = len(vocabulary["pos_tags"])
        self.pos = nn.Embedding(pos_count, HIDDEN) if pos_count else None
        self.lstm = nn.LSTM(HIDDEN, HIDDEN // 2, batch_first=True, bidirectional=True)
        self.norm = nn.LayerNorm(HIDDEN)
        self.root = nn.Parameter(torch.randn(1, 1, HIDDEN))
        self.arcs = Biaffine(128, 1)
        self.labels = Biaffine(64, len(vocabulary["labels"]))
        self.distance = nn.Embedding(2 * MAX_DISTANCE + 1, HIDDEN)
        nn.init.zeros_(self.distance.weight)

    def units(self, feature: Record) -> int:
        return len(feature["first_tokens"])

    def forward(self, batch: Encoded) -> tuple[Tensor, Tensor]:
        (firsts, real), (lasts, _) = batch.at("first_tokens"), batch.at("last_tokens")
        words = self.word(torch.cat([firsts, lasts], -1))
        if self.pos is not None:
            words = words + self.pos(batch.padded("pos"))
        packed = pack_padded_sequence(words, real.sum(1).cpu(), True, enforce_sorted=False)
        words = self.norm(words + pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0])
        heads = torch.cat([self.root.expand(len(words), -1, -1), words], 1)

        numbers = torch.arange(heads.shape[1], device=words.device)
        offsets = numbers[None, :] - numbers[1:, None]
        distances = self.distance(offsets.clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE)
        by_distance = torch.einsum("bwd,whd->bwh", words, distances) * (numbers > 0)
        arcs = self.arcs(words, heads).squeeze(-1) + by_distance / HIDDEN**0.25
        allowed = pad(real, (1, 0), value=True)[:, None, :] & (offsets != 0)
        return arcs.masked_fill(~allowed, NEVER), self.labels(words, heads)

    def loss(self, batch: Encoded) -> Tensor:
        arcs, labels = self(batch)
        heads = batch.padded("heads", IGNORE)
        on_gold_arc = labels.take_along_dim(heads.clamp(min=0)[..., None, None], 2).squeeze(2)
        gold_labels = batch.padded("labels", IGNORE).flatten()
        arc_loss = cross_entropy(arcs.flatten(0, 1), heads.flatten(), reduction="sum")
        return arc_loss + cross_entropy(on_gold_arc.flatten(0, 1), gold_labels, reduction="sum")

    def predict(self, batch: Encoded) -> list[Record]:
        arcs, labels = self(batch)
        label_scores, best_labels = labels.float().log_softmax(-1).max(-1)
        found = {"arcs": arcs.log_softmax(-1), "labels": best_labels, "label_scores": label_scores}
        arrays = {name: to_numpy(values) for name, values in found.items()}
        return [
            {name: values[i, :words, : words + 1] for name, values in arrays.items()}
            for i, words in enumerate(map(self.units, batch.features))
        ]


HEAD = DpHead
