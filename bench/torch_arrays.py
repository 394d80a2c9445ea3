"""PyTorch's twins of the single ops in ArraySteps.java."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch_steps import DEVICE, Step, size

CALLS = 10
TINY_CALLS = 1000
SIDE = size(8192, 16)
IMAGE = size(512, 8)


def repeated(call: Step, calls: int = CALLS) -> Step:
    def step() -> None:
        for _ in range(calls):
            call()
        torch.get_device_module(DEVICE).synchronize()

    return step


def random(*shape: int) -> Tensor:
    return torch.rand(*shape, device=DEVICE)


def matrix() -> Tensor:
    return random(SIDE, SIDE)


def row_indices() -> Tensor:
    return torch.randint(SIDE, (SIDE,), device=DEVICE)


def on(call: Callable[..., object], *operands: object) -> Step:
    return repeated(lambda: call(*operands))


def add(x: Tensor, y: Tensor) -> Step:
    z = torch.empty(x.shape, dtype=x.dtype, device=DEVICE)
    return repeated(lambda: torch.add(x, y, out=z))


def product(dtype: torch.dtype, *shape: int) -> Step:
    return on(torch.matmul, *(torch.randn(*shape, dtype=dtype, device=DEVICE) for _ in range(2)))


def pull_rows() -> Step:
    """The indices come from host memory, as ours do."""
    x, rows = matrix(), row_indices().cpu()
    return repeated(lambda: x.index_select(0, rows.to(DEVICE, non_blocking=True)))


def deterministic_index_add(x: Tensor, rows: Tensor, updates: Tensor) -> None:
    torch.use_deterministic_algorithms(True)
    x.index_add(0, rows, updates)
    torch.use_deterministic_algorithms(False)


def resize(images: Tensor) -> Tensor:
    return torch.nn.functional.interpolate(images, (IMAGE, IMAGE), mode="bilinear")


def tiny_adds() -> Step:
    x, y = random(4, 4), random(4, 4)
    return repeated(lambda: x.add_(y), TINY_CALLS)


ROWS: dict[str, Callable[[], Step]] = {
    "tiny_add": tiny_adds,
    "copy": lambda: on(Tensor.copy_, matrix(), matrix()),
    "add": lambda: add(matrix(), matrix()),
    "add_row": lambda: add(matrix(), random(SIDE)),
    "tanh": lambda: on(torch.tanh, matrix()),
    "transpose": lambda: on(Tensor.copy_, matrix(), matrix().t()),
    "sum": lambda: on(torch.sum, matrix()),
    "sum_0": lambda: on(torch.sum, matrix(), 0),
    "sum_1": lambda: on(torch.sum, matrix(), 1),
    "softmax": lambda: on(torch.softmax, matrix(), 1),
    "uniform": lambda: on(Tensor.uniform_, matrix()),
    "argmax": lambda: on(torch.argmax, matrix(), 1),
    "variance": lambda: on(torch.var, matrix(), 1),
    "cast": lambda: on(Tensor.half, matrix()),
    "pull_rows": pull_rows,
    "gaussian": lambda: on(Tensor.normal_, matrix()),
    "add_half": lambda: add(matrix().half(), matrix().half()),
    "add_strided": lambda: add(matrix()[:, ::2], matrix()[:, ::2]),
    "sum_tall_0": lambda: on(torch.sum, matrix().view(-1, 16), 0),
    "sum_tall_1": lambda: on(torch.sum, matrix().view(-1, 16), 1),
    "sum_wide_0": lambda: on(torch.sum, matrix().view(16, -1), 0),
    "sum_wide_1": lambda: on(torch.sum, matrix().view(16, -1), 1),
    "sort": lambda: on(torch.sort, matrix().view(-1)),
    "sort_rows": lambda: on(torch.sort, matrix()),
    "gemm": lambda: product(torch.float32, SIDE, SIDE),
    "gemm_half": lambda: product(torch.float16, SIDE, SIDE),
    "batched_matmul": lambda: product(torch.float32, size(256, 2), IMAGE, IMAGE),
    "gather": lambda: on(torch.index_select, matrix(), 0, row_indices()),
    "scatter_add": lambda: on(deterministic_index_add, matrix(), row_indices(), matrix()),
    "cumsum": lambda: on(torch.cumsum, matrix(), 1),
    "top_k": lambda: on(torch.topk, matrix(), 16),
    "concat": lambda: on(torch.cat, [matrix(), matrix()], 1),
    "resize": lambda: on(resize, random(size(64, 2), IMAGE // 2, IMAGE // 2, 4).permute(0, 3, 1, 2)),
}
