"""PyTorch's twins of the ops that scatter, sort, count or draw, and of Java's calls."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch_steps import DEVICE, Step
from torch_twins import Call, Function, Twin, along, axes_of, backward, forward, of_inputs, with_gradients

# With more updates than this for each row, PyTorch's atomic products take minutes, and its users sort instead.
MAX_ATOMIC_FACTORS = 1000


def combined(target: Tensor, rows: Tensor, updates: Tensor, kind: str, include_self: bool = True) -> Tensor:
    """A copy of `target` whose rows have met their updates."""
    rows = rows.flatten().long()
    updates = updates.reshape(len(rows), *target.shape[1:])
    if kind == "sum":
        return target.index_add(0, rows, updates)
    if kind == "prod" and len(rows) > MAX_ATOMIC_FACTORS * len(target):
        lengths = torch.bincount(rows, minlength=len(target))
        return target * torch.segment_reduce(updates[rows.argsort()], kind, lengths=lengths, unsafe=True)
    return target.index_reduce(0, rows, updates, kind, include_self=include_self)


def segments(kind: str, call: Call) -> Tensor:
    x, ids = call.inputs[:2]
    if kind == "sqrt_n":
        roots = torch.bincount(ids, minlength=call.shape[0]).clamp(min=1).sqrt()
        return (segments("sum", call).movedim(0, -1) / roots).movedim(-1, 0)
    return combined(x.new_full(call.shape, kind == "prod"), ids, x, kind, include_self=kind == "prod")


def product_gradient(call: Call) -> Step:
    """For very long segments autograd takes minutes, so its users would write the gradient out."""
    x, ids, gradient = call.inputs
    if len(ids) <= MAX_ATOMIC_FACTORS * len(gradient):
        return backward(partial(segments, "prod"))(call)

    def step() -> Tensor:
        is_zero = (x == 0).to(x.dtype)
        factors = x + is_zero
        zeros = combined(torch.zeros_like(gradient), ids, is_zero, "sum")
        return torch.where(zeros[ids] == is_zero, combined(gradient, ids, factors, "prod")[ids] / factors, 0)

    return step


def unsorted_segments(kind: str, call: Call) -> Tensor:
    if kind not in ("amax", "amin"):
        return segments(kind, call)
    x, ids = call.inputs[:2]
    highest = (torch.finfo if x.is_floating_point() else torch.iinfo)(x.dtype).max
    return combined(x.new_full(call.shape, highest if kind == "amin" else -highest), ids, x, kind, include_self=False)


def put(target: Tensor, coordinates: Tensor, updates: Tensor) -> Tensor:
    return target.index_put(coordinates.long().unbind(-1), updates, accumulate=True)


def confusion(call: Call) -> Tensor:
    labels, predictions, *weights = call.inputs
    classes = call.shape[0]
    weights = [weight.to(call.dtype).flatten() for weight in weights]
    return torch.bincount((labels * classes + predictions).long().flatten(), *weights, minlength=classes**2)


def fixed_histogram(call: Call) -> Tensor:
    low, high = call.inputs[1].tolist()
    return torch.histc(call.inputs[0].clamp(low, high), call.shape[0], low, high)


def unique(x: Tensor, with_counts: bool) -> list[Tensor]:
    """In the order in which the values first occur."""
    values, places, *counts = torch.unique(x.flatten(), return_inverse=True, return_counts=with_counts)
    numbers = torch.arange(x.numel(), device=DEVICE)
    order = numbers.new_empty(len(values)).scatter_reduce(0, places, numbers, "amin", include_self=False).argsort()
    return [values[order], inverse(order)[places], *(count[order] for count in counts)]


def inverse(permutation: Tensor) -> Tensor:
    numbers = torch.arange(len(permutation), dtype=permutation.dtype, device=DEVICE)
    return torch.empty_like(permutation).index_put_((permutation,), numbers)


def difference(x: Tensor, unwanted: Tensor) -> list[Tensor]:
    kept = torch.isin(x, unwanted, invert=True).nonzero().flatten()
    return [x[kept], kept]


def partition(call: Call) -> tuple[Tensor, ...]:
    x, parts = call.inputs
    rows, parts = x.flatten(0, parts.dim() - 1), parts.flatten()
    return tuple(rows[parts.argsort(stable=True)].split(torch.bincount(parts, minlength=call.ints[0]).tolist()))


def stitch(call: Call) -> Tensor:
    count = len(call.inputs) // 2
    lists = [indices.flatten() for indices in call.inputs[:count]]
    result = call.inputs[-1].new_zeros(max(int(indices.max()) for indices in lists) + 1, *call.shape[1:])
    for indices, rows in zip(lists, call.inputs[count:], strict=True):
        result[indices] = rows.reshape(-1, *call.shape[1:])
    return result


def tear(call: Call) -> tuple[Tensor, ...]:
    x, kept = call.inputs[0], sorted(axis % call.inputs[0].dim() for axis in call.ints)
    parts = x.movedim(kept, list(range(-len(kept), 0))).reshape(-1, *(x.shape[axis] for axis in kept))
    return tuple(torch.unbind_copy(parts))


def percentile(call: Call) -> Tensor:
    rows = along(call.ints, call.inputs[0])
    rule = [math.ceil, math.floor, lambda x: math.floor(x + 0.5)][int(call.floats[1]) if call.floats[1:] else 2]
    return rows.sort().values[..., -1 - rule((rows.shape[-1] - 1) * (1 - call.floats[0] / 100))]


def top_k(call: Call) -> tuple[Tensor, Tensor]:
    x, sorts = call.inputs[0], call.flags != [False]
    values, positions = x.topk(call.shape[-1], sorted=sorts)
    if sorts:
        return values, positions
    positions = positions.sort().values
    return x.gather(-1, positions), positions


def quotients(x: Tensor, rows: Tensor, updates: Tensor) -> Tensor:
    divisors = combined(torch.ones_like(x), rows, updates, "prod")
    return x.div(divisors, rounding_mode=None if x.is_floating_point() else "trunc")


def nth_element(call: Call) -> Tensor:
    x, n = call.inputs
    return x.topk(int(n) + 1, largest=bool(call.int_or(0, 0))).values[..., -1]


def choice(call: Call) -> Tensor:
    source, shares = call.inputs
    return source[torch.searchsorted(shares.cumsum(0)[:-1], torch.rand(call.shape, device=DEVICE))]


def regression_sums(x: Tensor) -> Tensor:
    """The sums that ND4J's class keeps for each column, with x as the labels and as the predictions."""
    terms = x, x, (x - x).abs(), (x - x).square(), x * x, x.square(), x.square()
    return torch.stack([term.sum(0) for term in terms]).cpu()


def broadcast(function: Callable[[Tensor, Tensor], Tensor], call: Call) -> Tensor:
    """The second input lies along the listed axes of the first."""
    x, y = call.inputs
    axes = axes_of(call.ints, x)
    return function(x, y.reshape([size if axis in axes else 1 for axis, size in enumerate(x.shape)]))


def multinomial(call: Call) -> Tensor:
    logits, samples = call.inputs
    return torch.multinomial(logits.movedim(call.int_or(0, 1), 0).softmax(1), int(samples), replacement=True)


def polygamma(n: Tensor, x: Tensor) -> Tensor:
    """PyTorch's own takes one order for all elements."""
    return torch.where(n == 0, x.digamma(), (2 * (n % 2) - 1) * (n + 1).lgamma().exp() * torch.special.zeta(n + 1, x))


def gamma(call: Call) -> Tensor:
    _, shape, *rate = call.inputs
    return torch.distributions.Gamma(shape.expand(call.shape), rate[0] if rate else 1, validate_args=False).sample()


def ctc(call: Call) -> Tensor:
    labels, scores, label_counts, frame_counts = call.inputs
    counts = frame_counts.clamp(max=scores.shape[1]), label_counts.clamp(max=labels.shape[1])
    return functional.ctc_loss(scores.transpose(0, 1), labels, *counts, call.ints[0] % scores.shape[2], "none")


def ctc_gradient(call: Call) -> Step:
    scores = call.inputs[1].requires_grad_()
    losses = ctc(call)
    return lambda: torch.autograd.grad(losses, scores, torch.ones_like(losses), retain_graph=True)[0].nan_to_num_()


BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "subtract": torch.sub,
    "reversesubtract": torch.rsub,
    "squaredsubtract": lambda x, y: (x - y).square(),
    "multiply": torch.mul,
    "divide": torch.div,
    "realdiv": torch.div,
    "reversedivide": lambda x, y: y / x,
    "floormod": torch.remainder,
    "mod": torch.remainder,
    "Pow": torch.pow,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
}
REDUCTIONS = {"sum": "sum", "mean": "mean", "prod": "prod", "max": "amax", "min": "amin"}
SEGMENTS: dict[str, Function] = {
    **{f"segment_{name}": partial(segments, kind) for name, kind in REDUCTIONS.items()},
    **{f"unsorted_segment_{name}": partial(unsorted_segments, kind) for name, kind in REDUCTIONS.items()},
    "unsorted_segment_sqrt_n": partial(segments, "sqrt_n"),
}
# Their results cannot be compared.
RANDOM: dict[str, Function] = {
    "random_gamma": gamma,
    "random_poisson": lambda call: torch.poisson(call.inputs[1].expand(call.shape)),
    "random_multinomial": multinomial,
    "random_shuffle": of_inputs(lambda x: x[torch.randperm(len(x), device=DEVICE)]),
    "random:5:Choice": choice,
}
FORWARD: dict[str, Function] = {
    **RANDOM,
    **dict.fromkeys(["igamma", "pairwise:39:IGamma", "scalar:47:IGamma"], of_inputs(torch.igamma)),
    **dict.fromkeys(["igammac", "pairwise:40:IGammac", "scalar:48:IGammac"], of_inputs(torch.igammac)),
    "broadcast:32:IGamma": partial(broadcast, torch.igamma),
    "broadcast:33:IGammac": partial(broadcast, torch.igammac),
    "cross": of_inputs(torch.linalg.cross),
    "RegressionEvaluation.eval": of_inputs(regression_sums),
    "lgamma": of_inputs(torch.lgamma),
    "digamma": of_inputs(torch.digamma),
    "zeta": of_inputs(torch.special.zeta),
    "polygamma": of_inputs(polygamma),
    "scatter_add": of_inputs(partial(combined, kind="sum")),
    "scatter_sub": of_inputs(lambda x, rows, updates: combined(x, rows, -updates, "sum")),
    "scatter_mul": of_inputs(partial(combined, kind="prod")),
    "scatter_div": of_inputs(quotients),
    "scatter_max": of_inputs(partial(combined, kind="amax")),
    "scatter_min": of_inputs(partial(combined, kind="amin")),
    "scatter_nd": lambda call: put(call.inputs[1].new_zeros(call.shape), *call.inputs[:2]),
    "scatter_nd_add": of_inputs(put),
    "scatter_nd_sub": of_inputs(lambda x, coordinates, updates: put(x, coordinates, -updates)),
    "confusion_matrix": confusion,
    "histogram": lambda call: torch.histc(call.inputs[0], call.ints[0]),
    "histogram_fixed_width": fixed_histogram,
    "bincount": lambda call: torch.bincount(call.inputs[0].flatten(), minlength=call.shape[0]),
    "unique": of_inputs(partial(unique, with_counts=False)),
    "unique_with_counts": of_inputs(partial(unique, with_counts=True)),
    "listdiff": of_inputs(difference),
    "invert_permutation": of_inputs(inverse),
    "dynamic_partition": partition,
    "dynamic_stitch": stitch,
    "tear": tear,
    "unstack": lambda call: torch.unbind_copy(call.inputs[0], call.ints[0]),
    "percentile": percentile,
    "nth_element": nth_element,
    "top_k": top_k,
    "ctc_loss": ctc,
    "toFloatVector": lambda call: call.inputs[0].cpu(),
    "toFloatMatrix": lambda call: call.inputs[0].cpu(),
    "toDoubleVector": lambda call: call.inputs[0].double().cpu(),
    "toDoubleMatrix": lambda call: call.inputs[0].double().cpu(),
}
TWINS: dict[str, Twin] = {
    **{name: forward(function) for name, function in FORWARD.items()},
    **with_gradients({name: of_inputs(function) for name, function in BINARY.items()}, 2),
    **with_gradients(SEGMENTS),
    "segment_prod_bp": product_gradient,
    "ctc_loss_grad": ctc_gradient,
}
