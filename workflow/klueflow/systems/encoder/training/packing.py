"""Runs windows end to end in one row, so that no work goes into padding.

Only attention mixes tokens. Through `transformers`' attention interface it runs on each group of
equally long windows, which equals a block mask without computing the masked blocks.
"""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from klueflow.pretrained.onednn import batched_product, onednn_is_faster
from klueflow.systems.encoder.training.dropout import zero_some

# Those with absolute positions, whose attention goes through the interface.
PACKABLE = ("bert", "roberta", "xlm-roberta", "electra", "distilbert")
NAME = "klueflow_packed"


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    packed_lengths: list[int] | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if packed_lengths is None:
        return AttentionInterface()["sdpa"](module, query, key, value, attention_mask, **options)
    if torch.is_autocast_enabled("cpu") and onednn_is_faster():
        # There attention takes up to three times as long in bf16.
        with torch.autocast("cpu", enabled=False):
            exact = query.float(), key.float(), value.float()
            return _attention(module, *exact, attention_mask, packed_lengths, **options)
    dropout, scale = options["dropout"], options["scaling"]
    # The CPU's fused kernel has no dropout, and multiplies with MKL.
    is_fused = not (dropout or onednn_is_faster())
    runs = [(len(list(same)), length) for length, same in groupby(packed_lengths)]
    sizes = [count * length for count, length in runs]
    sides, outputs = ((query if is_fused else query * scale), key, value), []
    by_token = (side.transpose(1, 2).squeeze(0).split(sizes) for side in sides)
    for run, *parts in zip(runs, *by_token, strict=True):
        q, k, v = (part.unflatten(0, run).transpose(1, 2) for part in parts)
        if is_fused:
            mixed = scaled_dot_product_attention(q, k, v, scale=scale)
        else:
            weights = batched_product(q, k.mT).softmax(-1)
            mixed = batched_product(zero_some(weights, dropout) if dropout else weights, v)
        outputs.append(mixed.transpose(1, 2).flatten(0, 1))
    joined = torch.cat(outputs)[None]
    return (joined / (1 - dropout) if dropout else joined), None


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])


def allow_packing(model: PreTrainedModel) -> bool:
    if model.config.model_type in PACKABLE and not getattr(model.config, "is_decoder", False):
        model.set_attn_implementation(NAME)
    return model.config._attn_implementation == NAME


def run_packed(model: PreTrainedModel, inputs: dict[str, Tensor], real: Tensor) -> Tensor:
    """Takes and gives padded windows."""
    lengths, order = real.sum(1).sort(stable=True)
    places, positions = real[order].nonzero(as_tuple=True)
    index = (order[places], positions)
    # The RoBERTa family counts positions from just after the padding id.
    padding: Any = model.get_submodule("embeddings.position_embeddings").padding_idx
    hidden = model(
        **{name: values[index][None] for name, values in inputs.items()},
        position_ids=positions[None] + (0 if padding is None else padding + 1),
        packed_lengths=lengths.tolist(),
    ).last_hidden_state.squeeze(0)
    return hidden.new_zeros(*real.shape, hidden.shape[-1]).index_put(index, hidden)
