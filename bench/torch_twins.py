"""What the twins of the ops benchmark share. `scripts/bench ops --check` compares their results with ours."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch_steps import Step


@dataclass
class Call:
    inputs: list[Tensor]
    ints: list[int]
    floats: list[float]
    flags: list[bool]
    # Of our first output.
    shape: list[int]
    dtype: torch.dtype

    def int_or(self, index: int, default: int) -> int:
        return self.ints[index] if index < len(self.ints) else default


Function = Callable[[Call], object]
Twin = Callable[[Call], Step]


def forward(function: Function) -> Twin:
    return lambda call: lambda: function(call)


def backward(function: Function, operands: int = 1) -> Twin:
    """The gradients of the first inputs, given the last. PyTorch has its forward pass for free, which ours have not."""

    def twin(call: Call) -> Step:
        *inputs, gradient = call.inputs
        leaves = [x.requires_grad_() for x in inputs[:operands]]
        result = function(replace(call, inputs=inputs, shape=list(gradient.shape)))
        assert isinstance(result, Tensor)
        gradient = gradient.view_as(result) if gradient.numel() == result.numel() else gradient.expand_as(result)
        return lambda: torch.autograd.grad(result, leaves, gradient, retain_graph=True, materialize_grads=True)

    return twin


def of_inputs(function: Callable[..., object]) -> Function:
    return lambda call: function(*call.inputs)


def with_gradients(functions: dict[str, Function], operands: int = 1) -> dict[str, Twin]:
    """The twins of some ops, and of those that have `_bp` added to their names."""
    gradients = {f"{name}_bp": backward(function, operands) for name, function in functions.items()}
    return {name: forward(function) for name, function in functions.items()} | gradients


def axes_of(listed: list[int], x: Tensor) -> list[int]:
    """None means all."""
    return sorted(axis % x.dim() for axis in listed if axis < x.dim()) or list(range(x.dim()))


def along(axes: list[int], x: Tensor) -> Tensor:
    """With these axes merged into the last."""
    axes = axes_of(axes, x)
    return x.movedim(axes, list(range(-len(axes), 0))).flatten(-len(axes))


def restored(rows: Tensor, axes: list[int], x: Tensor) -> Tensor:
    """The opposite of `along`."""
    return rows.unflatten(-1, [x.shape[axis] for axis in axes]).movedim(list(range(-len(axes), 0)), axes)
