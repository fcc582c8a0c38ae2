"""oneDNN's matrix products, which on AMD processors are twice as fast as MKL's."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn


@cache
def onednn_is_faster() -> bool:
    """On Intel's own processors MKL wins by a third. Not timed, so that a machine always agrees."""
    name = str(torch.cpu.get_capabilities().get("cpu_name", ""))
    return torch.backends.mkldnn.is_available() and "AMD" in name


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows @ weight.T + bias. It copies `rows` unless they are contiguous, and never `weight`."""
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        rows, weight = ctx.saved_tensors
        flat, rows = gradient.flatten(0, -2), rows.flatten(0, -2)
        of_bias = flat.sum(0) if ctx.needs_input_grad[2] else None
        return product(gradient, weight.T), product(flat.T, rows.T), of_bias


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # bf16 goes to oneDNN anyway.
        if not input.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        return _Linear.apply(input, self.weight, self.bias)


def use_onednn(module: nn.Module) -> None:
    """The weights and their names stay as they are."""
    for child in module.modules() if onednn_is_faster() else ():
        if type(child) is nn.Linear:
            child.__class__ = OneDnnLinear


class _LaidOutLinear(nn.Linear):
    laid_out: Tensor

    def forward(self, input: Tensor) -> Tensor:
        return product(input, self.laid_out, self.bias)


def lay_out_once(module: nn.Module) -> None:
    """For a model that only predicts, in fp32 on the CPU. It costs a second copy of the weights.

    oneDNN otherwise rearranges each weight at every call, a quarter of the time for a short text.
    """
    for child in module.modules():
        if type(child) is OneDnnLinear:
            child.laid_out = torch.ops.mkldnn._reorder_linear_weight(child.weight.detach(), None)
            child.__class__ = _LaidOutLinear  # type: ignore[assignment]
