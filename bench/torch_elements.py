"""PyTorch's twins of the ops that work element by element, make masks, or normalise a data set."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch_ops import broadcast
from torch_steps import DEVICE, Step
from torch_twins import Call, Function, Twin, forward, of_inputs


def one_hot(call: Call) -> Tensor:
    axis, depth = call.ints
    indices = call.inputs[0].unsqueeze(axis)
    classes = torch.arange(depth, device=DEVICE).view(-1, *[1] * (indices.dim() - 1 - axis % indices.dim()))
    is_hot = indices.long() == classes
    return (torch.where(is_hot, *call.floats) if call.floats else is_hot).to(call.dtype)


def sequence_mask(call: Call) -> Tensor:
    return (torch.arange(call.shape[-1], device=DEVICE) < call.inputs[0].unsqueeze(-1)).to(call.dtype)


def band(call: Call) -> Tensor:
    x, *given = call.inputs
    below, above = [int(count) for count in given] or call.ints
    x = x.triu(-below) if below >= 0 else x
    return x.tril(above) if above >= 0 else x


def bit_pack(call: Call) -> Step:
    x, threshold = call.inputs
    weights = (128 >> torch.arange(8, device=DEVICE)).to(torch.uint8)

    def step() -> Tensor:
        bits = x if x.dtype == torch.bool else x > threshold
        return (bits.unflatten(-1, (-1, 8)) * weights).sum(-1, dtype=torch.uint8)

    return step


def prelu(call: Call) -> Tensor:
    x, slopes = call.inputs
    shared = [0, *(axis if axis > 0 else axis + x.dim() - 1 for axis in call.ints)]
    return torch.where(x < 0, x * slopes.view([1 if axis in shared else size for axis, size in enumerate(x.shape)]), x)


def poisson_share(call: Call) -> Tensor:
    """What ND4J gives for an array of counts, in place of a draw."""
    x = call.inputs[0]
    return torch.where(x >= 1, torch.igammac(x.floor(), x.new_tensor(call.floats[0])), x > 0)


def gamma_share(call: Call) -> Tensor:
    (x,), (shape, rate) = call.inputs, call.floats
    return torch.igamma(x.new_tensor(shape), (x * rate).relu())


def standardise(x: Tensor) -> Tensor:
    spread, mean = torch.std_mean(x, 0, correction=0)
    return x.sub_(mean).div_(spread)


def scale_to_unit(x: Tensor) -> Tensor:
    low, high = x.aminmax(dim=0)
    return x.sub_(low).div_(high - low)


def edge_forces(call: Call) -> Tensor:
    starts, columns, values, points = call.inputs
    owners = torch.repeat_interleave(starts[: call.ints[0] + 1].diff())
    offsets = points[owners] - points[columns[: len(owners)]]
    weights = values[: len(owners)] / (1 + torch.linalg.vector_norm(offsets, dim=1).square())
    return torch.zeros_like(points).index_add_(0, owners, offsets.mul_(weights.unsqueeze(1)))


COMPARISONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "equals 0:EqualTo": torch.eq,
    "greater 1:GreaterThan": torch.gt,
    "less 2:LessThan": torch.lt,
    "greater_equal 4:GreaterThanOrEqual": torch.ge,
    "not_equals 6:NotEqualTo": torch.ne,
    "less_equal 11:LessThanOrEqual": torch.le,
}
FORWARD: dict[str, Function] = {
    **{names.split()[0]: of_inputs(compare) for names, compare in COMPARISONS.items()},
    **{f"broadcast_bool:{names.split()[1]}": partial(broadcast, compare) for names, compare in COMPARISONS.items()},
    "tf_atan2": of_inputs(torch.atan2),
    "prelu": prelu,
    "onehot": one_hot,
    "sequence_mask": sequence_mask,
    "tri": lambda call: torch.ones(call.shape, dtype=call.dtype, device=DEVICE).tril_(call.int_or(2, 0)),
    "triu": lambda call: call.inputs[0].expand(call.shape).triu(call.int_or(0, 0)),
    "matrix_band_part": band,
    "random:15:PoissonDistribution": poisson_share,
    "random:16:GammaDistribution": gamma_share,
    "barnes_edge_forces": edge_forces,
    "NormalizerStandardize": of_inputs(standardise),
    "NormalizerMinMaxScaler": of_inputs(scale_to_unit),
}
TWINS: dict[str, Twin] = {
    **{name: forward(function) for name, function in FORWARD.items()},
    "compare_and_bitpack": bit_pack,
}
