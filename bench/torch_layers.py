"""PyTorch's twins of the ops that layers and losses are made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch_steps import Step
from torch_twins import Call, Function, Twin, along, axes_of, backward, forward, restored, with_gradients

VALID, CAUSAL = 0, 2


@dataclass
class Windows:
    """The integer arguments that convolution and pooling share, each for every spatial axis."""

    sizes: list[int]
    strides: list[int]
    paddings: list[int]
    dilations: list[int]
    mode: int

    @staticmethod
    def of(ints: list[int], axes: int) -> "Windows":
        sizes, strides, paddings, dilations = (ints[group * axes : (group + 1) * axes] for group in range(4))
        return Windows(sizes, strides, paddings, dilations, ints[4 * axes])

    def margins(self, image: list[int]) -> list[tuple[int, int]]:
        """Before and after each axis."""
        margins = []
        for axis, size in enumerate(image):
            reach, stride = (self.sizes[axis] - 1) * self.dilations[axis], self.strides[axis]
            total = (size - 1) // stride * stride + reach + 1 - size
            half = int(total / 2)
            same = (reach, 0) if self.mode == CAUSAL and len(image) == 1 else (half, total - half)
            margins.append((self.paddings[axis], self.paddings[axis]) if self.mode == VALID else same)
        return margins

    def padded(self, x: Tensor, value: float = 0) -> tuple[Tensor, list[int]]:
        """PyTorch pads both ends alike, so an image with other margins is copied."""
        margins = self.margins(list(x.shape[2:]))
        if all(before == after >= 0 for before, after in margins):
            return x, [before for before, _ in margins]
        return functional.pad(x, [side for margin in margins[::-1] for side in margin], value=value), [0] * len(margins)


def on_images(call: Call, is_channels_last: int, work: Callable[[Tensor], Tensor]) -> Tensor:
    x = call.inputs[0]
    return work(x.movedim(-1, 1)).movedim(1, -1) if is_channels_last else work(x)


def convolution(kind: str, axes: int, call: Call) -> Tensor:
    _, weights, *bias = call.inputs
    is_channels_last, weight_format = call.int_or(4 * axes + 1, 0), call.int_or(4 * axes + 2, 0)
    weights = [weights.movedim((-1, -2), (0, 1)), weights, weights.movedim(-1, 1)][weight_format]
    windows = replace(Windows.of(call.ints, axes), sizes=list(weights.shape[2:]))
    arguments = {"bias": bias[0].flatten() if bias else None, "stride": windows.strides, "dilation": windows.dilations}

    def ordinary(x: Tensor) -> Tensor:
        groups = x.shape[1] if kind == "depthwise" else 1
        filters = weights.transpose(0, 1).flatten(0, 1).unsqueeze(1) if kind == "depthwise" else weights
        x, padding = windows.padded(x)
        return getattr(functional, f"conv{axes}d")(x, filters, padding=padding, groups=groups, **arguments)

    def transposed(x: Tensor) -> Tensor:
        sizes = call.shape[1:-1] if is_channels_last else call.shape[2:]
        extra = [stride - 1 for stride in windows.strides]
        result = getattr(functional, f"conv_transpose{axes}d")(x, weights, output_padding=extra, **arguments)
        for axis, (before, _) in enumerate(windows.margins(sizes)):
            result = result.narrow(2 + axis, before, sizes[axis])
        return result

    return on_images(call, is_channels_last, transposed if kind == "transposed" else ordinary)


def input_gradient(call: Call) -> Step:
    sizes, weights, gradient = call.inputs
    inputs = [gradient.new_zeros(sizes.tolist()), weights, gradient]
    return backward(partial(convolution, "ordinary", 2))(replace(call, inputs=inputs))


def pointwise_convolution(call: Call) -> Tensor:
    return convolution("ordinary", 2, replace(call, ints=[1, 1, 1, 1, 0, 0, 1, 1, VALID, *call.ints]))


def separable(call: Call) -> Tensor:
    x, depthwise, *rest = call.inputs
    if not rest or rest[0].dim() < 4:
        return convolution("depthwise", 2, call)
    middle = convolution("depthwise", 2, replace(call, inputs=[x, depthwise]))
    return pointwise_convolution(replace(call, inputs=[middle, *rest], ints=call.ints[9:]))


def separable_gradients(call: Call) -> Step:
    x, gradient, *weights = call.inputs
    return backward(separable, 4)(replace(call, inputs=[x, *weights, gradient]))


def fold(call: Call) -> Tensor:
    columns = call.inputs[0]
    strides, paddings, image, dilations = (call.ints[start : start + 2] for start in range(0, 8, 2))
    sizes, rows = columns.shape[2:4], columns.flatten(1, 3).flatten(2)
    spans = [(columns.shape[4 + i] - 1) * strides[i] + (sizes[i] - 1) * dilations[i] + 1 for i in range(2)]
    if all(0 <= image[i] + 2 * paddings[i] - spans[i] < strides[i] for i in range(2)):
        return functional.fold(rows, image, sizes, dilations, paddings, strides)
    # PyTorch takes only as many windows as fit the image.
    margins = [side for i in (1, 0) for side in (-paddings[i], image[i] + paddings[i] - spans[i])]
    return functional.pad(functional.fold(rows, spans, sizes, dilations, 0, strides), margins)


def dilation(call: Call) -> Tensor:
    image, weights, *lists = call.inputs
    rates, strides = [array.tolist() for array in lists] or [call.ints[1:5], call.ints[5:9]]
    windows = Windows(list(weights.shape[:2]), strides[1:3], [0, 0], rates[1:3], call.ints[0])
    margins = [max(side, 0) for margin in windows.margins(list(image.shape[1:3]))[::-1] for side in margin]
    patches = functional.pad(image, [0, 0, *margins], value=-torch.inf) if any(margins) else image
    for axis in (1, 2):
        span = (weights.shape[axis - 1] - 1) * rates[axis] + 1
        patches = patches.unfold(axis, span, strides[axis])[..., :: rates[axis]]
    return (patches + weights.movedim(2, 0)).amax((4, 5))


def pooling(kind: str, axes: int, call: Call) -> Tensor:
    windows, extra = Windows.of(call.ints, axes), call.int_or(4 * axes + 1, 0)

    def sums(x: Tensor) -> Tensor:
        """PyTorch's own pooling has no dilation, and no margins that are unequal or wide."""
        x, padding = windows.padded(x)
        ones = x.new_ones(x.shape[1], 1, *windows.sizes)
        return getattr(functional, f"conv{axes}d")(
            x, ones, None, windows.strides, padding, windows.dilations, len(ones)
        )

    def pool(x: Tensor) -> Tensor:
        margins = windows.margins(list(x.shape[2:]))
        if kind == "max":
            x, padding = windows.padded(x, -torch.inf)
            return getattr(functional, f"max_pool{axes}d")(
                x, windows.sizes, windows.strides, padding, windows.dilations
            )
        if kind == "norm":
            return sums(x.abs() ** extra) ** (1 / extra)
        if max(windows.dilations) == 1 and all(before == after for before, after in margins):
            average = getattr(functional, f"avg_pool{axes}d")
            return average(x, windows.sizes, windows.strides, windows.padded(x)[1], count_include_pad=bool(extra))
        return sums(x) / (torch.Size(windows.sizes).numel() if extra else sums(torch.ones_like(x[:1, :1])))

    return on_images(call, call.int_or(4 * axes + 2, 0), pool)


def response(call: Call) -> Tensor:
    bias, alpha, beta = call.floats
    size = 2 * call.ints[0] + 1
    return on_images(call, True, lambda x: functional.local_response_norm(x, size, alpha * size, beta, bias))


def standardized(call: Call) -> Tensor:
    x = call.inputs[0]
    axes = axes_of(call.ints, x)
    rows = along(axes, x)
    return restored(functional.layer_norm(rows, rows.shape[-1:], eps=1e-12), axes, x)


def layer_norm(call: Call) -> Tensor:
    _, gain, *bias = call.inputs
    result, axis = standardized(call), -1 if call.flags == [False] else 1
    result = result.movedim(axis, -1) * gain
    return (result + bias[0] if bias else result).movedim(-1, axis)


def row_norm(call: Call) -> Tensor:
    x, *affine = call.inputs
    return functional.layer_norm(x, x.shape[-1:], *affine, eps=call.floats[0] if call.floats else 1e-12)


def suppression(call: Call) -> Tensor:
    """PyTorch leaves it to torchvision. For few boxes, a pass for each costs less than a sort."""
    boxes, scores, *settings = call.inputs
    given = [setting.item() for setting in settings] or [call.ints[0], *call.floats]
    count, max_overlap, min_score = given + [0, 0.5, -torch.inf][len(given) :]
    starts, ends = torch.minimum(*boxes.chunk(2, 1)), torch.maximum(*boxes.chunk(2, 1))
    areas, taken = (ends - starts).prod(1), []
    for _ in range(int(count)):
        score, best = scores.max(0)
        if score <= min_score:
            break
        taken.append(best)
        shared = (ends.minimum(ends[best]) - starts.maximum(starts[best])).relu().prod(1)
        scores = scores.masked_fill(shared > max_overlap * (areas + areas[best] - shared), -torch.inf)
        scores[best] = -torch.inf
    return torch.stack(taken) if taken else scores[:0]


def entropies(call: Call) -> Tensor:
    logits, labels = call.inputs[:2]
    axis = call.int_or(0, -1)
    return -(logits.log_softmax(axis) * labels).sum(axis)


def sparse_entropies(call: Call) -> Tensor:
    logits, labels = call.inputs
    return functional.cross_entropy(logits.reshape(-1, logits.shape[-1]), labels.flatten().long(), reduction="none")


def weighted(terms: Callable[[Call], Tensor], call: Call) -> Tensor:
    """The second input weighs the terms, and the first integer argument says how they are reduced."""
    losses, weights = terms(call), call.inputs[1]
    weights = weights.flatten(1).mean(1) if weights.numel() > losses.numel() else weights
    weights = weights.view_as(losses) if weights.numel() == losses.numel() else weights.expand_as(losses)
    mode, products = call.ints[0], losses * weights
    return products if mode == 0 else products.sum() / [1, weights.sum(), weights.count_nonzero()][mode - 1]


def smoothed_entropies(call: Call) -> Tensor:
    logits, _, labels = call.inputs
    smoothing = call.floats[0]
    labels = labels * (1 - smoothing) + smoothing / labels.shape[-1] if smoothing else labels
    return entropies(replace(call, inputs=[logits, labels], ints=[]))


def pairwise_errors(call: Call) -> Tensor:
    predictions, _, labels = call.inputs
    return 4 * (predictions - labels).flatten(1).var(1, keepdim=True)


def pointwise(term: Callable[[Tensor, Tensor, Call], Tensor]) -> tuple[Function, int]:
    return partial(weighted, lambda call: term(call.inputs[0], call.inputs[2], call)), 3


def log_loss(x: Tensor, y: Tensor, call: Call) -> Tensor:
    return -y * (x + call.floats[0]).log() - (1 - y) * (1 - x + call.floats[0]).log()


def sigmoid_loss(x: Tensor, y: Tensor, call: Call) -> Tensor:
    y = y + call.floats[0] * (0.5 - y) if call.floats[0] else y
    return functional.binary_cross_entropy_with_logits(x, y, reduction="none")


def of_sum(loss: Function, operands: int) -> Twin:
    """The gradients of a loss, which counts as summed unless its own gradient is given."""

    def twin(call: Call) -> Step:
        given = call.inputs[operands:] or [call.inputs[0].new_ones(())]
        return backward(loss, operands)(replace(call, inputs=call.inputs[:operands] + given))

    return twin


def logits_first(twin: Twin) -> Twin:
    return lambda call: twin(replace(call, inputs=call.inputs[1::-1]))


def sparse_gradient(call: Call) -> Step:
    return backward(sparse_entropies)(replace(call, inputs=[*call.inputs, call.inputs[0].new_ones(())]))


WITH_WEIGHTS: dict[str, Function] = {
    "conv1d": partial(convolution, "ordinary", 1),
    "conv2d": partial(convolution, "ordinary", 2),
    "conv3dnew": partial(convolution, "ordinary", 3),
    "deconv2d": partial(convolution, "transposed", 2),
    "deconv3d": partial(convolution, "transposed", 3),
    "depthwise_conv2d": partial(convolution, "depthwise", 2),
    "layer_norm": layer_norm,
    "rs_layer_norm": row_norm,
}
OF_ONE_ARRAY: dict[str, Function] = {
    "maxpool2d": partial(pooling, "max", 2),
    "maxpool3dnew": partial(pooling, "max", 3),
    "avgpool2d": partial(pooling, "average", 2),
    "avgpool3dnew": partial(pooling, "average", 3),
    "pnormpool2d": partial(pooling, "norm", 2),
    "lrn": response,
    "standardize": standardized,
    "softmax": lambda call: call.inputs[0].softmax(call.int_or(0, -1)),
    "log_softmax": lambda call: call.inputs[0].log_softmax(call.int_or(0, -1)),
}
LOSSES: dict[str, tuple[Function, int]] = {
    "softmax_cross_entropy_loss_with_logits": (entropies, 2),
    "softmax_cross_entropy_loss": (partial(weighted, smoothed_entropies), 3),
    "mean_pairwssqerr_loss": (partial(weighted, pairwise_errors), 3),
    "absolute_difference_loss": pointwise(lambda x, y, _: functional.l1_loss(x, y, reduction="none")),
    "mean_sqerr_loss": pointwise(lambda x, y, _: functional.mse_loss(x, y, reduction="none")),
    "huber_loss": pointwise(lambda x, y, call: functional.huber_loss(x, y, "none", call.floats[0])),
    "hinge_loss": pointwise(lambda x, y, _: (1 - (2 * y - 1) * x).relu()),
    "log_loss": pointwise(log_loss),
    "sigm_cross_entropy_loss": pointwise(sigmoid_loss),
    "cosine_distance_loss": pointwise(lambda x, y, call: 1 - (x * y).sum(call.ints[1], keepdim=True)),
}
TWINS: dict[str, Twin] = {
    **with_gradients(WITH_WEIGHTS, 3),
    **with_gradients(OF_ONE_ARRAY),
    **{name: forward(loss) for name, (loss, _) in LOSSES.items()},
    **{f"{name}_grad": of_sum(loss, operands) for name, (loss, operands) in LOSSES.items()},
    "sparse_softmax_cross_entropy_loss_with_logits": logits_first(forward(sparse_entropies)),
    "sparse_softmax_cross_entropy_loss_with_logits_grad": logits_first(sparse_gradient),
    "conv2d_input_bp": input_gradient,
    "deconv2d_tf": input_gradient,
    "sconv2d": forward(separable),
    "sconv2d_bp": separable_gradients,
    "pointwise_conv2d": forward(pointwise_convolution),
    "col2im": forward(fold),
    "dilation2d": forward(dilation),
    **dict.fromkeys(["non_max_suppression", "non_max_suppression_v3"], forward(suppression)),
}
