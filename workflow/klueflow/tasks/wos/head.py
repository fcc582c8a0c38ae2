from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu

from klueflow.base.files import Record
from klueflow.systems.encoder.training.head import NEVER, Encoded, Head, masked_mean

HIDDEN = 256
HOURS, MINUTES = 25, 60
MAX_COPIED_TOKENS = 20
# A turn leaves nearly every slot alone, so training starts from that guess.
KEEP_PRIOR = 4.5


class SlotLogits(NamedTuple):
    """Each is indexed by example, then slot."""

    actions: Tensor
    values: Tensor
    starts: Tensor
    ends: Tensor
    hours: Tensor
    minutes: Tensor


class WosHead(Head):
    """Each slot attends to the dialogue, picks an action, and fills in its value."""

    domain_of: Tensor
    name_of: Tensor
    choosable: Tensor

    def __init__(self, width: int, vocabulary: Record) -> None:
        super().__init__(width, vocabulary)
        self.actions = {name: index for index, name in enumerate(vocabulary["actions"])}
        self.this_turn = vocabulary["roles"].index("THIS_TURN")
        domains, names = zip(*(slot.split("-") for slot in vocabulary["slots"]), strict=True)
        for buffer, parts in (("domain_of", domains), ("name_of", names)):
            ids = torch.tensor([sorted(set(parts)).index(part) for part in parts])
            self.register_buffer(buffer, ids, persistent=False)
        choosable = torch.zeros(len(names), len(vocabulary["values"]), dtype=torch.bool)
        for slot, choices in enumerate(vocabulary["choices"]):
            choosable[slot, choices] = True
        self.register_buffer("choosable", choosable, persistent=False)

        # Slots share what they have in common: 식당-지역 learns from 숙소-지역.
        self.domain = nn.Embedding(len(set(domains)), HIDDEN)
        self.name = nn.Embedding(len(set(names)), HIDDEN)
        self.role = nn.Embedding(len(vocabulary["roles"]), HIDDEN)
        nn.init.normal_(self.domain.weight, std=0.3)
        nn.init.normal_(self.role.weight, std=0.3)
        self.key = nn.Linear(width, HIDDEN)
        self.content = nn.Linear(width, HIDDEN)
        self.topic = nn.Linear(2 * width, len(set(domains)))
        self.norm = nn.LayerNorm(HIDDEN)
        self.mix = nn.Linear(2 * HIDDEN, HIDDEN)
        self.action = nn.Linear(HIDDEN, len(self.actions))
        self.value = nn.Linear(HIDDEN, len(vocabulary["values"]))
        self.edge_keys = nn.Linear(width, 2 * HIDDEN)
        self.clock = nn.Linear(HIDDEN, HOURS + MINUTES)

    def forward(self, batch: Encoded) -> SlotLogits:
        roles = batch.padded("roles")
        slots = self.domain(self.domain_of) + self.name(self.name_of)

        def match(keys: Tensor, allowed: Tensor) -> Tensor:
            scores = slots @ (keys + self.role(roles)).transpose(1, 2) / HIDDEN**0.5
            return scores.masked_fill(~allowed[:, None, :], NEVER)

        attention = match(self.key(batch.hidden), batch.mask).softmax(-1)
        found = self.norm(attention @ (self.content(batch.hidden) + self.role(roles)))
        states = gelu(self.mix(torch.cat([found, found * slots], -1)) + slots)

        this_turn = masked_mean(batch.hidden, roles == self.this_turn)
        topics = self.topic(torch.cat([batch.mean(), this_turn], -1))[:, self.domain_of]
        is_keep = torch.arange(len(self.actions), device=roles.device) == self.actions["KEEP"]
        copyable = batch.padded("copyable").bool()
        start_keys, end_keys = self.edge_keys(batch.hidden).chunk(2, -1)
        return SlotLogits(
            self.action(states) + is_keep * (KEEP_PRIOR - topics[..., None]),
            self.value(found + states).masked_fill(~self.choosable, NEVER),
            match(start_keys, copyable),
            match(end_keys, copyable),
            *self.clock(found + states).split([HOURS, MINUTES], -1),
        )

    def loss(self, batch: Encoded) -> Tensor:
        logits = self(batch)
        rows = [[i, *change] for i, f in enumerate(batch.features) for change in f["changes"]]
        changes = torch.tensor(rows, dtype=torch.long, device=batch.hidden.device).reshape(-1, 5)
        example, slot, action, first, second = changes.unbind(1)
        actions = changes.new_full(logits.actions.shape[:2], self.actions["KEEP"])
        actions[example, slot] = action
        total = cross_entropy(logits.actions.flatten(0, 1), actions.flatten(), reduction="sum")
        for kind, scores, gold in (
            (self.actions["CHOOSE"], logits.values, first),
            (self.actions["COPY"], logits.starts, first),
            (self.actions["COPY"], logits.ends, second),
            (self.actions["CLOCK"], logits.hours, first),
            (self.actions["CLOCK"], logits.minutes, second),
        ):
            used = action == kind
            chosen = scores[example[used], slot[used]]
            total = total + cross_entropy(chosen, gold[used], reduction="sum")
        return total

    def predict(self, batch: Encoded) -> list[Record]:
        """`least_sure` is the lowest log probability of what was done to any slot."""
        scores = SlotLogits(*(logits.float().log_softmax(-1) for logits in self(batch)))
        sure, actions = scores.actions.max(-1)
        changes: list[list[list[int]]] = [[] for _ in batch.features]
        for example, slot in (actions != self.actions["KEEP"]).nonzero().tolist():
            action, at = int(actions[example, slot]), (example, slot)
            first = second = 0
            if action == self.actions["CHOOSE"]:
                first = int(scores.values[at].argmax())
                sure[at] += scores.values[at][first]
            elif action == self.actions["CLOCK"]:
                first, second = int(scores.hours[at].argmax()), int(scores.minutes[at].argmax())
                sure[at] += scores.hours[at][first] + scores.minutes[at][second]
            elif action == self.actions["COPY"]:
                first, second = best_span(scores.starts[at], scores.ends[at])
                sure[at] += scores.starts[at][first] + scores.ends[at][second]
            changes[example].append([slot, action, first, second])
        pairs = zip(changes, sure.amin(1).tolist(), strict=True)
        return [{"changes": own, "least_sure": least} for own, least in pairs]


def best_span(starts: Tensor, ends: Tensor) -> tuple[int, int]:
    scores = starts[:, None] + ends[None, :]
    allowed = torch.ones_like(scores, dtype=torch.bool).triu().tril(MAX_COPIED_TOKENS - 1)
    return divmod(int(scores.masked_fill(~allowed, -torch.inf).argmax()), len(ends))


HEAD = WosHead
