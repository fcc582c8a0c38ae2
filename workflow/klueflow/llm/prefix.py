"""The keys and values of the start that a batch of prompts shares, computed once and kept."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

# A shorter one saves less than its mask costs.
MIN_TOKENS = 24


class SharedPrefix:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.tokens: list[int] = []
        self._layers: list[tuple[Tensor, Tensor]] = []

    def settle(self, prompts: Sequence[list[int]]) -> int:
        """Makes it the start of all of them, short of each one's last token. Gives its length."""
        wanted = _common([prompt[:-1] for prompt in prompts])
        kept = len(_common([wanted, self.tokens]))
        if len(wanted) < MIN_TOKENS:
            wanted = []
        self.tokens, kept = self.tokens[: min(kept, len(wanted))], min(kept, len(wanted))
        self._layers = [(k[:, :, :kept], v[:, :, :kept]) for k, v in self._layers] if kept else []
        if kept < len(wanted):
            cache, rest = self.cache(), torch.tensor([wanted[kept:]], device=self.model.device)
            self.model.base_model(input_ids=rest, cache=cache, use_cache=True)
            self.tokens, self._layers = wanted, [(own.keys, own.values) for own in cache.layers]
        return len(wanted)

    def cache(self, rows: int = 1) -> Any:
        """A new one each time, since a model appends to it."""
        cache = DynamicCache()
        for number, (keys, values) in enumerate(self._layers):
            cache.update(keys.expand(rows, -1, -1, -1), values.expand(rows, -1, -1, -1), number)
        return cache


def _common(sequences: list[list[int]]) -> list[int]:
    pairs = zip(min(sequences), max(sequences), strict=False)
    return [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
