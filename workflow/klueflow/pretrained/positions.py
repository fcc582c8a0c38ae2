"""How many tokens a model takes."""

from torch import nn
from transformers import PreTrainedModel


def usable_positions(model: PreTrainedModel) -> int | None:
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if not isinstance(table, nn.Embedding):
        return None
    # The RoBERTa family counts positions from just after the padding id.
    return table.num_embeddings - (0 if table.padding_idx is None else table.padding_idx + 1)
