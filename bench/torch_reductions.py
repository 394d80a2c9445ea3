"""PyTorch's twins of the reductions, the distances and the scans."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch_twins import Call, Function, Twin, along, axes_of, backward, forward, restored, with_gradients

# Of an array and its axes.
Reduction = Callable[[Tensor, list[int]], Tensor]


def axes_in(call: Call) -> list[int]:
    x, *given = call.inputs
    return axes_of(given[0].flatten().tolist() if given else call.ints, x)


def reduced(reduce: Reduction) -> Function:
    return lambda call: reduce(call.inputs[0], axes_in(call))


def of_rows(reduce: Callable[[Tensor, int], Tensor]) -> Reduction:
    """For a function that takes only one axis."""
    return lambda x, axes: reduce(x, axes[0]) if len(axes) == 1 else reduce(along(axes, x), -1)


def of_terms(term: Callable[[Tensor], Tensor], reduce: Reduction) -> Reduction:
    return lambda x, axes: reduce(term(x), axes)


def norm(order: float) -> Reduction:
    return lambda x, axes: torch.linalg.vector_norm(x, order, axes)


def entropy(x: Tensor, axes: list[int]) -> Tensor:
    return torch.special.entr(x).sum(axes)


def spread(statistic: Callable[..., Tensor], is_legacy: bool) -> Function:
    """The second option asks a custom op for the estimate from a sample, and a legacy op for the other one."""

    def function(call: Call) -> Tensor:
        is_set = any((call.flags or call.floats)[1:2])
        return statistic(call.inputs[0], axes_in(call), correction=int(is_set != is_legacy))

    return function


def gradient_of(function: Function) -> Twin:
    """The axes follow the gradient."""
    twin = backward(function)
    return lambda call: twin(replace(call, inputs=[call.inputs[0], *call.inputs[2:], call.inputs[1]]))


def paired(reduce: Callable[[Tensor, Tensor, list[int]], Tensor]) -> Function:
    """The second input may be as long as one sub-array."""

    def function(call: Call) -> Tensor:
        x, y = (array if array.is_floating_point() else array.float() for array in call.inputs)
        axes = axes_of(call.ints, x)
        shape = [size if axis in axes or y.numel() == x.numel() else 1 for axis, size in enumerate(x.shape)]
        return reduce(x, y.reshape(shape), axes)

    return function


def cosine(x: Tensor, y: Tensor, axes: list[int]) -> Tensor:
    return (x * y).sum(axes) / (norm(2)(x, axes) * norm(2)(y, axes))


def is_max(call: Call) -> Tensor:
    x = call.inputs[0]
    axes = axes_of(call.ints, x)
    rows = along(axes, x)
    return restored(torch.zeros_like(rows).scatter_(-1, rows.argmax(-1, keepdim=True), 1), axes, x)


def clipped(is_per_element: bool, call: Call) -> Tensor:
    x, *given = call.inputs
    axes = axes_of(call.ints, x)
    size = torch.linalg.vector_norm(x, 2, axes, keepdim=True)
    size = size * (size.numel() / x.numel()) if is_per_element else size
    return x * ((given[0] if given else call.floats[0]) / size).clamp(max=1)


def cumulative(scan: Callable[[Tensor, int], Tensor], start: int, call: Call) -> Tensor:
    x, *given = call.inputs
    exclusive, reverse, *axes = call.ints + [int(axis) for array in given for axis in array.flatten()]
    axes = axes_of(axes, x)
    lines = along(axes, x).flip(-1) if reverse else along(axes, x)
    lines = scan(functional.pad(lines[..., :-1], (1, 0), value=start) if exclusive else lines, -1)
    return restored(lines.flip(-1) if reverse else lines, axes, x)


def first_above(is_last: bool, call: Call) -> Tensor:
    """The cases' condition is that an element is above a number."""
    matches = along(call.ints, call.inputs[0] > call.floats[0])
    is_found, index = (matches.flip(-1) if is_last else matches).max(-1)
    return torch.where(is_found, matches.shape[-1] - 1 - index if is_last else index, -1)


def is_monotonic(compare: Callable[[Tensor, Tensor], Tensor], call: Call) -> Tensor:
    x = call.inputs[0].flatten()
    return compare(x[:-1], x[1:]).all()


ARGMAX, ARGMIN, PRODUCT = of_rows(torch.argmax), of_rows(torch.argmin), of_rows(torch.prod)
# The first name is a custom op's, which has a gradient too.
DIFFERENTIABLE: dict[str, Reduction] = {
    "reduce_sum reduce_same:0:Sum": torch.sum,
    "reduce_max reduce_same:1:Max": torch.amax,
    "reduce_min reduce_same:2:Min": torch.amin,
    "reduce_prod reduce_same:3:Prod": PRODUCT,
    "reduce_mean reduce_float:0:Mean": torch.mean,
    "reduce_norm1 reduce_same:4:ASum reduce_float:2:Norm1": norm(1),
    "reduce_norm2 reduce_float:3:Norm2 reduce_float:5:NormFrobenius": norm(2),
    "reduce_norm_max reduce_same:5:AMax reduce_float:4:NormMax": norm(math.inf),
    "reduce_sqnorm reduce_float:7:SquaredNorm": of_terms(torch.square, torch.sum),
}
OTHERS: dict[str, Reduction] = {
    "reduce_logsumexp": torch.logsumexp,
    "reduce_same:6:AMin": norm(-math.inf),
    "reduce_float:1:AMean": of_terms(torch.abs, torch.mean),
    "reduce_float:8:Entropy": entropy,
    "reduce_float:9:LogEntropy": lambda x, axes: entropy(x, axes).log(),
    "reduce_float:10:ShannonEntropy": lambda x, axes: entropy(x, axes) / math.log(2),
    "reduce_bool:0:Any": torch.any,
    "reduce_bool:1:All": torch.all,
    "reduce_bool:2:IsFinite": of_terms(torch.isfinite, torch.all),
    "reduce_bool:3:IsInfOrNan": lambda x, axes: ~x.isfinite().all(axes),
    "reduce_bool:4:IsNan": of_terms(torch.isnan, torch.any),
    "reduce_bool:5:IsInf": of_terms(torch.isinf, torch.any),
    "reduce_long:0:CountNonZero": torch.count_nonzero,
    "reduce_long:1:CountZero": of_terms(torch.logical_not, torch.sum),
    "argmax index_reduce:0:IndexMax": ARGMAX,
    "argmin index_reduce:1:IndexMin": ARGMIN,
    "argamax index_reduce:2:IndexAbsoluteMax": of_terms(torch.abs, ARGMAX),
    "argamin index_reduce:3:IndexAbsoluteMin": of_terms(torch.abs, ARGMIN),
}
SPREADS = {"reduce_variance": spread(torch.var, False), "reduce_stdev": spread(torch.std, False)}
FORWARD: dict[str, Function] = {
    **{name: reduced(reduce) for names, reduce in (DIFFERENTIABLE | OTHERS).items() for name in names.split()},
    **SPREADS,
    "summary_stats:0:Variance": spread(torch.var, True),
    "summary_stats:1:StandardDeviation": spread(torch.std, True),
    "moments": lambda call: torch.var_mean(call.inputs[0], axes_in(call), correction=0)[::-1],
    "reduce_float:6:NormP": lambda call: norm(call.floats[0])(call.inputs[0], axes_in(call)),
    "reduce3:0:ManhattanDistance": paired(lambda x, y, axes: norm(1)(x - y, axes)),
    "reduce3:1:EuclideanDistance": paired(lambda x, y, axes: norm(2)(x - y, axes)),
    "reduce3:2:CosineSimilarity": paired(cosine),
    "reduce3:3:Dot": paired(lambda x, y, axes: (x * y).sum(axes)),
    "reduce3:5:CosineDistance": paired(lambda x, y, axes: 1 - cosine(x, y, axes)),
    "reduce3:6:JaccardDistance": paired(lambda x, y, axes: 1 - x.minimum(y).sum(axes) / x.maximum(y).sum(axes)),
    "reduce3:7:SimpleHammingDistance": paired(lambda x, y, axes: (x != y).mean(axes, dtype=x.dtype)),
    "index_reduce:4:FirstIndex": partial(first_above, False),
    "index_reduce:5:LastIndex": partial(first_above, True),
    "ismax": is_max,
    "is_non_decreasing": partial(is_monotonic, torch.le),
    "is_strictly_increasing": partial(is_monotonic, torch.lt),
}
WITH_GRADIENTS: dict[str, Function] = {
    "cumsum": partial(cumulative, torch.cumsum, 0),
    "cumprod": partial(cumulative, torch.cumprod, 1),
    "clipbynorm": partial(clipped, False),
    "clipbyavgnorm": partial(clipped, True),
}
TWINS: dict[str, Twin] = {
    **{name: forward(function) for name, function in FORWARD.items()},
    **{f"{names.split()[0]}_bp": gradient_of(reduced(reduce)) for names, reduce in DIFFERENTIABLE.items()},
    **{f"{name}_bp": gradient_of(function) for name, function in SPREADS.items()},
    **with_gradients(WITH_GRADIENTS),
}
