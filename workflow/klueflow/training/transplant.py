"""Embeddings for a tokenizer whose vocabulary is not the checkpoint's."""

import torch
from tokenizers import Tokenizer
from torch import Tensor


def source_rows(tokenizer: Tokenizer, own: Tokenizer) -> dict[int, list[int]]:
    """For each token id that means something else to the checkpoint, the rows to average."""
    own_ids = own.get_vocab()
    # [CLS] and <s> are one token under two names.
    around, own_around = tokenizer.encode("").ids, own.encode("").ids
    by_role = dict(zip(around, own_around, strict=True)) if len(around) == len(own_around) else {}
    sources = {}
    for token, token_id in tokenizer.get_vocab().items():
        if token in own_ids:
            rows = [own_ids[token]]
        elif token_id in by_role:
            rows = [by_role[token_id]]
        else:
            text = tokenizer.decode([token_id], skip_special_tokens=False).removeprefix("##")
            rows = own.encode(text, add_special_tokens=False).ids
        if rows != [token_id]:
            sources[token_id] = rows
    return sources


def transplant(table: Tensor, sources: dict[int, list[int]]) -> Tensor:
    """A token with no pieces at all starts from the mean of the table."""
    if not sources:
        return table
    missing = max(max(sources) + 1 - len(table), 0)
    moved = torch.cat([table, table.new_zeros(missing, table.shape[1])])
    average = table.mean(0)
    for token_id, rows in sources.items():
        moved[token_id] = table[rows].mean(0) if rows else average
    return moved
