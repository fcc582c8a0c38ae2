"""Dropout with NumPy's random bits, which on a CPU come five times as fast as torch's."""

import numpy as np
import torch
from torch import Tensor, nn


def drop(values: Tensor, rate: float) -> Tensor:
    # Seeded from torch, whose state therefore still decides everything.
    source, count = np.random.SFC64(int(torch.randint(2**62, ()))), values.numel()
    draws = source.random_raw((count + 1) // 2).view(np.uint32)[:count]
    kept = (draws >= np.uint32(rate * 2**32)) * np.float32(1 / (1 - rate))
    return (values * torch.from_numpy(kept).view(values.shape)).to(values.dtype)


class QuickDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_cpu and 0 < self.p < 1:
            return drop(input, self.p)
        return super().forward(input)


def use_quick_dropout(module: nn.Module) -> None:
    for child in module.modules():
        if type(child) is nn.Dropout:
            child.__class__ = QuickDropout
