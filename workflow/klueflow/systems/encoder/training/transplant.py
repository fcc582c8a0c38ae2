"""Embeddings for a tokenizer whose vocabulary is not the checkpoint's."""

from dataclasses import dataclass, field

import torch
from tokenizers import Tokenizer
from torch import Tensor

from klueflow.systems.encoder.vocabularies import pieces, surfaces, unknown_id


@dataclass
class Transplant:
    # For each token id that means something else to the checkpoint, the rows to average.
    sources: dict[int, list[int]] = field(default_factory=dict)
    # How many of those tokens the checkpoint does not have at all.
    new_tokens: int = 0

    @classmethod
    def between(cls, tokenizer: Tokenizer, own: Tokenizer) -> "Transplant":
        plan = cls()
        if tokenizer.get_vocab() == own.get_vocab():
            return plan
        own_surfaces = surfaces(own)
        own_ids = {text: index for index, text in sorted(own_surfaces.items(), reverse=True)}
        # [CLS] and <s> are one token under two names.
        roles, own_roles = ([*t.encode("").ids, unknown_id(t)] for t in (tokenizer, own))
        by_role = dict(zip(roles, own_roles, strict=True)) if len(roles) == len(own_roles) else {}
        for index, text in surfaces(tokenizer).items():
            if own_surfaces.get(index) == text:
                continue
            if (row := own_ids.get(text, by_role.get(index))) is None:
                plan.new_tokens += 1
                plan.sources[index] = pieces(own, text)
            elif row != index:
                plan.sources[index] = [row]
        return plan

    def apply(self, table: Tensor) -> Tensor:
        """A token with no pieces at all starts from the mean of the table."""
        if not self.sources:
            return table
        missing = max(max(self.sources) + 1 - len(table), 0)
        moved = torch.cat([table, table.new_zeros(missing, table.shape[1])])
        average = table.mean(0)
        for token_id, rows in self.sources.items():
            moved[token_id] = table[rows].mean(0) if rows else average
        return moved
