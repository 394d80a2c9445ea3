"""PyTorch's side of the benchmarks: eager mode, TF32 only where a row asks, and its faster settings otherwise."""

import statistics
import time
from collections.abc import Callable

import torch
import torch_arrays
import torch_resnet
import torch_sequences
from rows import TF32_ROWS
from torch import nn
from torch_arrays import Step

WARM_UP_STEPS = 300
TIMED_STEPS = 1000
SECONDS_PER_PHASE = 1.0
SECONDS_PER_ARRAY_PHASE = 0.1


def training(model: nn.Module, features: torch.Tensor, labels: torch.Tensor) -> Step:
    """The batch comes from host memory and the loss is read back, as on our side."""
    model.cuda()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)

    def step() -> object:
        x, y = features.cuda(), labels.cuda()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def digits(batch: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.rand(batch, 784), torch.randint(10, (batch,))


def sequences(batch: int, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    symbols = torch_sequences.SYMBOLS
    return torch.rand(batch, length, symbols), torch.randint(symbols, (batch * length,))


def lenet() -> Step:
    first = nn.Unflatten(1, (1, 28, 28)), nn.Conv2d(1, 20, 5), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(20, 50, 5), nn.ReLU(), nn.MaxPool2d(2)
    dense = nn.Flatten(), nn.Linear(800, 500), nn.ReLU(), nn.Linear(500, 10)
    return training(nn.Sequential(*first, *second, *dense), *digits(64))


def mlp() -> Step:
    hidden = nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU()
    return training(nn.Sequential(*hidden, nn.Linear(1024, 10)), *digits(128))


def transformer() -> Step:
    step = training(torch_sequences.transformer(4, 512, 8), *sequences(32, 128))
    return lambda: [step() for _ in range(10)]


def resnet50() -> Step:
    images, labels = torch.rand(32, *torch_resnet.IMAGE), torch.randint(torch_resnet.CLASSES, (32,))
    return training(torch_resnet.resnet50(), images, labels)


# Each row makes a step that ends by waiting for the GPU.
ROWS: dict[str, Callable[[], Step]] = {
    "tiny_add": torch_arrays.tiny_adds,
    "lstm": lambda: training(torch_sequences.Lstm(256), *sequences(32, 50)),
    "transformer": transformer,
    "lenet": lenet,
    "mlp": mlp,
    "resnet50": resnet50,
    "resnet50_tf32": resnet50,
    "resnet50_inference": torch_resnet.inference,
}


def durations(step: Step, steps: int, limit: float) -> list[float]:
    seconds: list[float] = []
    deadline = time.perf_counter() + limit
    while len(seconds) < steps and (start := time.perf_counter()) < deadline:
        step()
        seconds.append(time.perf_counter() - start)
    return seconds


def median_seconds(row: str) -> float:
    torch.backends.cuda.matmul.allow_tf32 = row in TF32_ROWS
    torch.backends.cudnn.allow_tf32 = row in TF32_ROWS
    torch.backends.cudnn.benchmark = True
    step = (ROWS | torch_arrays.ROWS)[row]()
    limit = SECONDS_PER_PHASE if row in ROWS else SECONDS_PER_ARRAY_PHASE
    step()  # Loading kernels and choosing algorithms would use up the warm-up's time.
    release_memory()  # And cuDNN's trials would count as the step's memory.
    durations(step, WARM_UP_STEPS, limit)
    return statistics.median(durations(step, TIMED_STEPS, limit))


def release_memory() -> int:
    """Returns the most that was held since the last call, in MiB."""
    peak = int(torch.cuda.max_memory_reserved()) >> 20
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    return peak


def version() -> str:
    return str(torch.__version__)
