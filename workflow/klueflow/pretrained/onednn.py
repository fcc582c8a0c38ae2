"""oneDNN's matrix products, which on AMD processors are twice as fast as MKL's."""

from collections.abc import Iterator
from contextlib import contextmanager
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


@cache
def _takes_any_layout() -> bool:
    """torch gives fp32 matrices to oneDNN once that may round them. Without AMX it never does."""
    has = torch.cpu.get_capabilities()
    return onednn_is_faster() and bool(has.get("avx512_bf16")) and not has.get("amx_tile", True)


def _matmul(left: Tensor, right: Tensor) -> Tensor:
    setting: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, setting.fp32_precision = setting.fp32_precision, "bf16"
    try:
        return left @ right
    finally:
        setting.fp32_precision = before


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _matmul(left, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        return _matmul(gradient, right.mT), _matmul(left.mT, gradient)


def batched_product(left: Tensor, right: Tensor) -> Tensor:
    """left @ right, for two stacks of equally many matrices."""
    # For small ones, oneDNN takes longer to make its kernel than MKL takes to multiply.
    if left.shape[-2] < 64 or not _takes_any_layout():
        return left @ right
    return _Matmul.apply(left, right)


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
        of_weight = _matmul(flat.T, rows) if _takes_any_layout() else product(flat.T, rows.T)
        return product(gradient, weight.T), of_weight, of_bias


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # bf16 goes to oneDNN anyway.
        if not input.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        if not torch.is_grad_enabled():
            return product(input, self.weight, self.bias)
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


def lay_out_once(module: nn.Module) -> list[nn.Module]:
    """For a model that only predicts, in fp32 on the CPU. It costs a second copy of the weights.

    oneDNN otherwise rearranges each weight at every call, a quarter of the time for a short text.
    """
    layers: list[Any] = [child for child in module.modules() if type(child) is OneDnnLinear]
    for layer in layers:
        layer.laid_out = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        layer.__class__ = _LaidOutLinear
    return layers


@contextmanager
def laid_out(module: nn.Module) -> Iterator[None]:
    """The same for a while, after which the model can be trained again."""
    layers = lay_out_once(module)
    try:
        yield
    finally:
        for layer in layers:
            layer.__class__ = OneDnnLinear
            del layer.laid_out
