"""PyTorch's twins of ProgramRows.java."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch_arrays import random
from torch_steps import DEVICE, Step, size, stepper

TRANSFER = size(64 << 20, 64)


def touched(matrix: Tensor) -> Tensor:
    matrix[:1, :1].add_(1e-3)
    return matrix


def on_matrix(mode: str, a: Tensor, call: Callable[[Tensor], Tensor]) -> Step:
    return stepper(mode, lambda: call(touched(a)).mean())


def expression(mode: str) -> Step:
    a, b, c, d = (random(size(4096, 4), size(8192, 8)) for _ in range(4))
    d += 1
    return stepper(mode, lambda: touched(a).mul(b).add(c).div(d).tanh().sum())


def row_loop(mode: str) -> Step:
    table = random(size(2000, 4), 128)
    mean = table.mean(0)

    def squares(table: Tensor) -> Tensor:
        total = torch.zeros(128, device=DEVICE)
        for row in range(len(table)):
            difference = table[row].sub(mean)
            total.add_(difference.mul(difference))
        return total

    return on_matrix(mode, table, squares)


def distances(mode: str) -> Step:
    points, others = (random(size(8192, 8), 128) for _ in range(2))
    return on_matrix(mode, points, lambda a: torch.cdist(a, others))


def normal(side: int) -> Tensor:
    return torch.randn(side, side, device=DEVICE)


def symmetric(side: int) -> Tensor:
    half = normal(side)
    return half + half.t()


def positive_definite(side: int) -> Tensor:
    root = normal(side)
    return root @ root.t() / side + torch.eye(side, device=DEVICE)


def download() -> Step:
    x = random(TRANSFER)
    return lambda: x.add_(1).cpu()


def scalars() -> Step:
    x = torch.zeros(size(10_000, 200), device=DEVICE)

    def step() -> float:
        total = 0.0
        for i in range(len(x)):
            x[i] = i
            total += x[i].item()
            if i % 100 == 99:
                x.add_(1)
        return total + float(x[0])

    return step


ROWS: dict[str, Callable[[str], Step]] = {
    "expression": expression,
    "row_loop": row_loop,
    "distances": distances,
    "cholesky": lambda mode: on_matrix(mode, positive_definite(size(4096, 8)), torch.linalg.cholesky),
    "invert": lambda mode: on_matrix(mode, normal(size(2048, 8)), torch.linalg.inv),
    "svd": lambda mode: on_matrix(mode, normal(size(1024, 8)), lambda a: torch.linalg.svd(a, full_matrices=False).S),
    "eigh": lambda mode: on_matrix(mode, symmetric(size(1024, 8)), lambda a: torch.linalg.eigh(a).eigenvalues),
    "upload": lambda mode: stepper(mode, torch.mean, torch.rand(TRANSFER)),
    "download": lambda _: download(),
    "scalars": lambda _: scalars(),
}
