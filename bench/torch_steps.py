"""How a piece of work becomes a step in each of PyTorch's modes."""

import os
from collections.abc import Callable

import torch
from rows import EAGER, GRAPH_BF16
from torch import Tensor, nn

Step = Callable[[], object]
Loss = Callable[[Tensor, Tensor], Tensor]

IS_TINY = bool(os.environ.get("BENCH_TINY"))
# Only tiny rows may run on the CPU, and there without graphs.
DEVICE = "cpu" if IS_TINY and not torch.backends.cuda.is_built() else "cuda"


def size(real: int, tiny: int) -> int:
    return tiny if IS_TINY else real


def stepper(mode: str, work: Callable[..., Tensor], *inputs: Tensor) -> Step:
    """A step that takes the inputs from host memory, and reads the result back, as on our side."""
    if mode == EAGER or DEVICE == "cpu":
        return lambda: work(*(x.to(DEVICE) for x in inputs)).cpu()

    places = [x.to(DEVICE) for x in inputs]
    # A capture needs the libraries' handles and the optimiser's state to exist, made on a stream other than the first.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work(*places)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = work(*places)

    # The graph has only the addresses of what the work holds, so the step keeps that alive.
    def step(_work: object = work) -> Tensor:
        for place, x in zip(places, inputs, strict=True):
            place.copy_(x)
        graph.replay()
        return result.cpu()

    return step


def forward(mode: str, model: nn.Module, is_half: bool = False) -> Callable[[Tensor], Tensor]:
    """Moves a model to the device, and returns its forward pass in the precision and layout of a mode."""
    is_bf16 = mode == GRAPH_BF16
    model.to(DEVICE)
    ranks = [layer.weight.dim() for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d)]
    is_channels_last = is_bf16 and bool(ranks)
    memory_format = torch.channels_last_3d if 5 in ranks else torch.channels_last
    if is_channels_last:
        model.to(memory_format=memory_format)

    def run(x: Tensor) -> Tensor:
        if is_channels_last and x.dim() in ranks:
            x = x.contiguous(memory_format=memory_format)
        if not (is_bf16 or is_half):
            return model(x)
        with torch.autocast(DEVICE, torch.bfloat16 if is_bf16 else torch.float16, cache_enabled=False):
            return model(x).float()

    return run


def training(
    mode: str,
    model: nn.Module,
    features: Tensor,
    labels: Tensor,
    loss_of: Loss = nn.functional.cross_entropy,
    is_half: bool = False,
) -> Step:
    run = forward(mode, model, is_half)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True, capturable=mode != EAGER and DEVICE == "cuda")

    def work(x: Tensor, y: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = loss_of(run(x), y)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return stepper(mode, work, features, labels)


def inference(mode: str, model: nn.Module, features: Tensor) -> Step:
    return stepper(mode, torch.no_grad()(forward(mode, model.eval())), features)


def times(count: int, step: Step) -> Step:
    return lambda: [step() for _ in range(count)]
