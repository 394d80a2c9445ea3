"""PyTorch's twins of the attention ops. ND4J's sequences have the time last, and our own have the features last."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional
from torch_steps import Step
from torch_twins import Call, Function, Twin, backward, forward


def penalties(keys: Tensor, masks: list[Tensor]) -> Tensor | None:
    return masks[0].reshape(len(keys), *[1] * (keys.dim() - 2), -1) * 1e9 - 1e9 if masks else None


def plain(call: Call) -> Tensor:
    queries, keys, values, *mask = (x.mT if x.dim() > 2 else x for x in call.inputs)
    scale = None if call.ints[0] else 1
    return functional.scaled_dot_product_attention(queries, keys, values, penalties(keys, mask), scale=scale).mT


def multi_head(call: Call) -> object:
    """Only attention that is written out can show its weights."""
    pairs = zip(call.inputs[:3], call.inputs[3:6], strict=True)
    queries, keys, values = (
        functional.linear(x.mT, weights.flatten(0, 1)).unflatten(2, weights.shape[:2]).transpose(1, 2)
        for x, weights in pairs
    )
    mask, scale = penalties(keys, call.inputs[7:]), keys.shape[3] ** -0.5 if call.ints[0] else 1

    def merged(heads: Tensor) -> Tensor:
        return (heads.transpose(1, 2).flatten(2) @ call.inputs[6]).mT

    if not call.int_or(1, 0):
        return merged(functional.scaled_dot_product_attention(queries, keys, values, mask, scale=scale))
    scores = queries * scale @ keys.mT
    weights = torch.softmax(scores if mask is None else scores + mask, 3)
    return merged(weights @ values), weights.mT


def own(call: Call) -> Tensor:
    """PyTorch's fused kernels take only arrays with a batch and heads."""
    return functional.scaled_dot_product_attention(
        *(x.reshape(*[1] * (4 - x.dim()), *x.shape) for x in call.inputs), scale=call.floats[0]
    )


def gradients(function: Function, operands: int, gradient: int) -> Twin:
    """The mask follows the gradient."""

    def twin(call: Call) -> Step:
        inputs = [*call.inputs[:operands], *call.inputs[gradient + 1 :], call.inputs[gradient]]
        return backward(function, operands)(replace(call, inputs=inputs, ints=call.ints[:1]))

    return twin


TWINS: dict[str, Twin] = {
    "dot_product_attention": forward(plain),
    "dot_product_attention_bp": gradients(plain, 3, 3),
    "multi_head_dot_product_attention": forward(multi_head),
    "multi_head_dot_product_attention_bp": gradients(multi_head, 7, 7),
    "rs_attention": forward(own),
    "rs_attention_bp": gradients(own, 3, 5),
}
