"""PyTorch's twins of the ops that pick, move or resize. Each result is a new array, as ours are."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_steps import DEVICE
from torch_twins import Call, Function, Twin, forward, of_inputs


def gather(call: Call) -> Tensor:
    x, indices = call.inputs[:2]
    return x.index_select(call.int_or(0, 0), indices.flatten())


def where(call: Call) -> Tensor:
    condition, *choices = call.inputs
    return torch.where(condition.bool(), *choices) if choices else condition.nonzero()


def numpy_where(call: Call) -> object:
    condition, *arrays = call.inputs
    if not arrays:
        return condition.nonzero(as_tuple=True)
    x, y = arrays
    return x.masked_scatter(condition, y) if y.numel() > 1 else torch.where(condition, y, x)


def choose(call: Call) -> Tensor:
    x, *given = call.inputs
    compare = [torch.eq, torch.ne, torch.lt, torch.gt, torch.le, torch.ge][call.ints[0]]
    return x[compare(x, given[0] if given else call.floats[0])]


def reverse_sequence(call: Call) -> Tensor:
    (x, lengths), axes = call.inputs, (call.ints[0], call.int_or(1, 0))
    x = x.movedim(axes, (0, 1))
    steps = torch.arange(len(x), device=DEVICE).unsqueeze(1)
    sources = torch.where(steps < lengths, lengths - 1 - steps, steps)
    return x.gather(0, sources.view(*sources.shape, *[1] * (x.dim() - 2)).expand_as(x)).movedim((0, 1), axes)


def roll(call: Call) -> Tensor:
    shift, *axes = call.ints
    return call.inputs[0].roll([shift] * max(len(axes), 1), axes)


def depth_to_space(call: Call) -> Tensor:
    """PyTorch's pixel_shuffle takes the channels in another order."""
    x, (side, is_last) = call.inputs[0], call.ints
    blocks = x.unflatten(3 if is_last else 1, (side, side, -1))
    return blocks.permute((0, 1, 3, 2, 4, 5) if is_last else (0, 3, 4, 1, 5, 2)).reshape(call.shape)


def space_to_batch(call: Call) -> Tensor:
    x, *given, margins = call.inputs
    sides = given[0].tolist() if given else call.ints * 2
    x = functional.pad(x, [0, 0] * (x.dim() - 1 - len(sides)) + margins.flip(0).flatten().tolist())
    for axis, side in reversed(list(enumerate(sides, 1))):
        x = x.unflatten(axis, (-1, side))
    return x.movedim([2 * axis + 2 for axis in range(len(sides))], list(range(len(sides)))).reshape(call.shape)


def in_top_k(call: Call) -> Tensor:
    scores, targets = call.inputs
    classes = targets.long().clamp(0, scores.shape[1] - 1)
    return ((scores > scores.gather(1, classes.unsqueeze(1))).sum(1) < call.ints[0]) & (classes == targets)


def resized(mode: str, call: Call, antialias: bool = False) -> Tensor:
    images = call.inputs[0].reshape(-1, *call.inputs[0].shape[-3:]).movedim(-1, 1)
    return functional.interpolate(images, call.shape[-3:-1], mode=mode, antialias=antialias).movedim(1, -1)


def resized_by_method(call: Call) -> Tensor:
    return resized(["bilinear", "nearest", "bicubic", "area"][call.int_or(0, 0)], call, call.flags[1:2] == [True])


# PyTorch places the pixels a little differently, so their results cannot be compared.
RESIZES: dict[str, Function] = {
    "resize_bilinear": lambda call: resized("bilinear", call),
    "resize_nearest_neighbor": lambda call: resized("nearest", call),
    "resize_bicubic": lambda call: resized("bicubic", call),
    "resize_area": lambda call: resized("area", call),
    **dict.fromkeys(["resize_images", "image_resize"], resized_by_method),
}
FORWARD: dict[str, Function] = {
    **RESIZES,
    **dict.fromkeys(["gather", "embedding_lookup"], gather),
    "gather_nd": of_inputs(lambda x, coordinates: x[coordinates.unbind(-1)]),
    "scatter_upd": of_inputs(lambda x, rows, updates: x.index_put((rows,), updates)),
    "scatter_nd_update": of_inputs(lambda x, coordinates, updates: x.index_put(coordinates.unbind(-1), updates)),
    "Where": where,
    "where_np": numpy_where,
    "choose": choose,
    "in_top_k": in_top_k,
    "reverse_sequence": reverse_sequence,
    "roll": roll,
    "depth_to_space": depth_to_space,
    **dict.fromkeys(["space_to_batch", "space_to_batch_nd"], space_to_batch),
    "concat": lambda call: torch.cat(call.inputs, call.ints[0]),
    "stack": lambda call: torch.stack(call.inputs, call.int_or(0, 0)),
    "mergemaxindex": lambda call: torch.stack(call.inputs).argmax(0),
}
TWINS: dict[str, Twin] = {name: forward(function) for name, function in FORWARD.items()}
