"""PyTorch's side of the benchmarks. It answers the same requests as Benchmarks.java."""

import gc
import json
import sys
import time
from collections.abc import Callable

try:
    import torch
except ImportError as error:
    print(f"bench: {sys.executable} cannot import PyTorch ({error}); see --python and --ours-only", file=sys.stderr)
    sys.exit(2)
import rows
import torch_arrays
import torch_images
import torch_programs
import torch_sequences
import torch_transformers
from torch_steps import Step

# Each row makes a step, in a given mode, that ends by waiting for the GPU.
ROWS: dict[str, Callable[[str], Step]] = (
    torch_images.ROWS | torch_sequences.ROWS | torch_transformers.ROWS | torch_programs.ROWS
)


def durations(step: Step, limit: float, min_steps: int) -> list[float]:
    seconds: list[float] = []
    deadline = time.perf_counter() + limit
    while (start := time.perf_counter()) < deadline or len(seconds) < min_steps:
        step()
        seconds.append(time.perf_counter() - start)
    return seconds


def answer(row: str, mode: str, warm_up: str, timed: str, min_samples: str) -> Step:
    torch.backends.cuda.matmul.allow_tf32 = rows.ROWS[row].tf32
    torch.backends.cudnn.allow_tf32 = rows.ROWS[row].tf32
    torch.backends.cudnn.benchmark = True
    step = ROWS[row](mode) if row in ROWS else torch_arrays.ROWS[row]()
    step()  # Loading kernels and choosing algorithms would use up the warm-up's time.
    torch.cuda.empty_cache()  # And cuDNN's trials would count as the step's memory.
    durations(step, float(warm_up), 1)
    seconds = durations(step, float(timed), int(min_samples))
    print("result", json.dumps({"system": torch.__version__, "seconds": seconds}), flush=True)
    return step


def main() -> None:
    torch.backends.mkldnn.enabled = False  # On some CPUs, it has no LSTM in BF16.
    # The last row's step stays alive while its memory is measured.
    kept: list[Step] = []
    for request in sys.stdin:
        kept.clear()
        gc.collect()
        torch.cuda.empty_cache()
        kept.append(answer(*request.split()))


if __name__ == "__main__":
    main()
