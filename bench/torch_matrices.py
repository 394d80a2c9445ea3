"""PyTorch's twins of the products and the factorisations."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch_twins import Call, Function, Twin, forward, of_inputs, with_gradients


def matmul(call: Call) -> Tensor:
    a, b = (x.mT if call.int_or(index, 0) and x.dim() > 1 else x for index, x in enumerate(call.inputs))
    return (a @ b).mT if call.int_or(2, 0) else a @ b


def tensordot(call: Call) -> Tensor:
    count = call.ints[0]
    return torch.tensordot(*call.inputs, dims=(call.ints[1 : count + 1], call.ints[count + 2 :]))


def dense(call: Call) -> Tensor:
    x, weights, bias = call.inputs
    return torch.addmm(bias.flatten(), x, weights.T if call.int_or(0, 0) else weights)


def linear(call: Call) -> Tensor:
    a, b, *addends = call.inputs
    sums = torch.addmm(addends.pop(0), a, b) if call.ints[1] else a @ b
    activations = [None, torch.relu_, functional.gelu, partial(functional.gelu, approximate="tanh")]
    result = activation(sums) if (activation := activations[call.ints[0]]) else sums
    return result.add_(addends[0]) if addends else result


def svd(call: Call) -> object:
    x = call.inputs[0]
    if not call.ints[1]:
        return torch.linalg.svdvals(x)
    u, values, vh = torch.linalg.svd(x, full_matrices=bool(call.ints[0]))
    return values, u, vh


def solve(call: Call) -> Tensor:
    a, b = call.inputs
    return torch.linalg.solve(a.mT if call.flags[:1] == [True] else a, b)


def triangular_solve(call: Call) -> Tensor:
    a, b = call.inputs
    is_lower, is_adjoint = [*call.flags, *[True, False][len(call.flags) :]][:2]
    return torch.linalg.solve_triangular(a.mT if is_adjoint else a, b, upper=is_lower == is_adjoint)


def least_squares(call: Call) -> Tensor:
    """On a GPU, PyTorch's own takes no penalty, and no matrices of lower rank, for which the flag asks."""
    a, b = call.inputs
    if call.flags[:1] == [False]:
        return torch.linalg.pinv(a) @ b
    if not any(call.floats):
        return torch.linalg.lstsq(a, b, driver="gels").solution
    is_tall = a.shape[-2] >= a.shape[-1]
    gram = a.mT @ a if is_tall else a @ a.mT
    gram.diagonal(0, -2, -1).add_(call.floats[0])
    return torch.linalg.solve(gram, a.mT @ b) if is_tall else a.mT @ torch.linalg.solve(gram, b)


FORWARD: dict[str, Function] = {
    "relu_layer": lambda call: dense(call).relu_(),
    "rs_linear": linear,
    "cholesky": of_inputs(torch.linalg.cholesky),
    "lu": lambda call: torch.linalg.lu_factor(call.inputs[0]),
    "qr": lambda call: torch.linalg.qr(call.inputs[0], "complete" if call.flags == [True] else "reduced"),
    "svd": svd,
    "solve": solve,
    "triangular_solve": triangular_solve,
    **dict.fromkeys(["lstsq", "solve_ls"], least_squares),
    "matrix_inverse": of_inputs(torch.linalg.inv),
    "matrix_determinant": of_inputs(torch.linalg.det),
    "log_matrix_determinant": of_inputs(lambda x: torch.linalg.slogdet(x).logabsdet),
    "logdet": of_inputs(torch.logdet),
}
TWINS: dict[str, Twin] = {
    **{name: forward(function) for name, function in FORWARD.items()},
    **with_gradients({"matmul": matmul, "tensormmul": tensordot}, 2),
    **with_gradients({"xw_plus_b": dense}, 3),
}
