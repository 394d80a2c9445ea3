"""Times PyTorch's twins of the ops benchmark's calls. A line of input is a request, and gets a line of `result JSON`.

A call has a recipe for each input, as Recipe.java writes them. A small one has our results too, to compare with.
"""

import json
import sys
import time
import warnings
from typing import Any

import torch
import torch_attention
import torch_elements
import torch_layers
import torch_matrices
import torch_ops
import torch_recurrent
import torch_reductions
import torch_shapes
from torch import Tensor
from torch_steps import DEVICE, IS_TINY, Step
from torch_twins import Call

Recipe = dict[str, Any]

TWINS = torch_ops.TWINS | torch_reductions.TWINS | torch_shapes.TWINS | torch_layers.TWINS | torch_matrices.TWINS
TWINS |= torch_attention.TWINS | torch_recurrent.TWINS | torch_elements.TWINS
# Their results are random, or have signs that are free. The last takes the total gradients of its gates.
UNCHECKED = {*torch_ops.RANDOM, *torch_shapes.RESIZES, "qr", "svd", "lu", "gruCell_bp"}
RUNS = 3
# As on our side, a slower call is timed once.
MAX_REPEATED_SECONDS = 0.005
TYPES = {
    "BOOL": torch.bool,
    "HALF": torch.float16,
    "BFLOAT16": torch.bfloat16,
    "FLOAT": torch.float32,
    "DOUBLE": torch.float64,
    "BYTE": torch.int8,
    "UBYTE": torch.uint8,
    "SHORT": torch.int16,
    "INT": torch.int32,
    "LONG": torch.int64,
    # PyTorch has few ops for these, and a signed type of the same width takes as long.
    "UINT16": torch.int16,
    "UINT32": torch.int32,
    "UINT64": torch.int64,
}


def floats(values: Tensor, shape: list[int], filling: str) -> Tensor:
    units = torch.rand(shape, device=DEVICE)
    if filling == "DEFINITE" and shape[-1] == shape[-2]:
        return units + units.mT + 2 * shape[-1] * torch.eye(shape[-1], device=DEVICE)
    finite = values[values.isfinite()].tolist() or [0, 1]
    spread = units * (max(finite) - min(finite)) + min(finite)
    return spread.round() if filling == "WHOLE" else spread


def integers(values: Tensor, shape: list[int], filling: str) -> Tensor:
    is_spread = filling == "SPREAD"
    for axis, size in enumerate(shape):
        factor = size // values.shape[axis]
        values = values.repeat_interleave(factor, axis)
        if is_spread and factor > 1:
            steps = torch.arange(size, device=DEVICE) % factor
            values, is_spread = (values.movedim(axis, -1) * factor + steps).movedim(-1, axis), False
    return values


def array(recipe: Recipe) -> Tensor:
    dtype, shape = TYPES[recipe["type"]], recipe["shape"]
    values = torch.tensor([float(value) for value in recipe["values"]], dtype=torch.float64, device=DEVICE)
    if dtype == torch.int64:
        # As a double, the largest integer has become one more.
        values = torch.where(values < 2.0**63, values.long(), torch.iinfo(dtype).max)
    if recipe["small"] == shape:
        result = values.reshape(shape if values.numel() or shape else [0])
    elif dtype.is_floating_point:
        result = floats(values, shape, recipe["filling"])
    else:
        result = integers(values.long().reshape(recipe["small"]), shape, recipe["filling"])
    axes = list(range(result.dim()))[:: -1 if recipe["order"] == "f" else 1]
    return result.to(dtype).permute(axes).contiguous().permute(axes)


def seconds(step: Step, runs: int) -> float:
    """The mean of some runs, each of which ends with a wait."""
    device = torch.get_device_module(DEVICE)
    device.synchronize()
    start = time.perf_counter()
    for _ in range(runs):
        step()
        device.synchronize()
    return (time.perf_counter() - start) / runs


def check(results: Any, expected: list[Recipe], is_free: bool) -> None:  # noqa: ANN401
    """A twin may leave out the later outputs, which only repeat an input."""
    for result, recipe in zip([results] if isinstance(results, Tensor) else results, expected, strict=False):
        ours, theirs = array(recipe).double().flatten(), result.detach().to(DEVICE).double().flatten()
        if ours.shape != theirs.shape:
            raise ValueError(f"its result has shape {list(result.shape)}, and ours {recipe['shape']}")
        if not is_free:
            torch.testing.assert_close(theirs, ours, rtol=1e-3, atol=1e-3, equal_nan=True)


def time_of(op: str, call: dict[str, Any]) -> float:
    inputs = [array(recipe) for recipe in call["inputs"]]
    arguments = call["ints"], [float(x) for x in call["floats"]], call["flags"]
    step = TWINS[op](Call(inputs, *arguments, call["shape"], TYPES[call["type"]]))
    check(step(), call["results"] if IS_TINY else [], op in UNCHECKED)
    first = seconds(step, 1)
    return first if first > MAX_REPEATED_SECONDS else seconds(step, RUNS)


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Some twins take minutes at full size. That is left out if a smaller call is already slower than our full one."""
    smaller, full = request["calls"]
    bound = time_of(request["op"], smaller)
    if bound > request["seconds"] and not IS_TINY:
        return {"peer": bound, "peer_is_bound": True}
    return {"peer": time_of(request["op"], full)}


def main() -> None:
    warnings.simplefilter("ignore")
    torch.backends.cudnn.allow_tf32 = False
    for line in sys.stdin:
        try:
            result = answer(json.loads(line)) if line.strip() else {"system": torch.__version__, "ops": list(TWINS)}
        except (AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
            result = {"peer_error": " ".join(str(error).split())[:200]}
        print("result", json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
