"""Inference with oneDNN's matrix products, which on AMD processors are twice as fast as MKL's."""

import torch
from torch import nn
from torch.utils.mkldnn import MkldnnLinear


def use_onednn(module: nn.Module) -> None:
    """For a model on the CPU, in fp32, that is not trained or saved afterwards."""
    if not torch.backends.mkldnn.is_available():
        return
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, MkldnnLinear(child, torch.float32))
        else:
            use_onednn(child)
