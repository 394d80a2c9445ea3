"""A process that times rows on request: Benchmarks.java, OpBenchmark.java, torch_rows.py or torch_calls.py."""

import contextlib
import json
import os
import queue
import shutil
import subprocess
import sys
import threading
from typing import IO, Any

from results import Timing

RESULT = "result "
# The status of a worker that cannot run any row, and has said why.
REFUSED = 2
EXIT_SECONDS = 10


def used_memory_mib() -> int | None:
    """Of all the machine's GPUs."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    words = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    return sum(map(int, words)) if words and all(word.isdigit() for word in words) else None


class Worker:
    """A row that fails or runs too long ends the process, and the next row gets a new one."""

    def __init__(self, command: list[str], settings: dict[str, str]) -> None:
        self.command = command
        self.settings = settings
        # The GPU's name, or PyTorch's version.
        self.system = ""
        self.process: subprocess.Popen[str] | None = None
        self.answers: queue.Queue[str | None] = queue.Queue()
        self.memory_before: int | None = None

    def start(self) -> subprocess.Popen[str]:
        if not self.process:
            self.memory_before = used_memory_mib()
            pipe = subprocess.PIPE
            environment = os.environ | self.settings
            self.process = subprocess.Popen(self.command, env=environment, stdin=pipe, stdout=pipe, text=True)
            self.answers = queue.Queue()
            threading.Thread(target=_collect, args=(self.process.stdout, self.answers), daemon=True).start()
        return self.process

    def stop(self) -> None:
        """Lets the process end by itself if it will, since the profiler writes its trace then."""
        if process := self.process:
            self.process = None
            assert process.stdin
            process.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_SECONDS)
            process.kill()
            process.wait()

    def ask(self, request: str, limit: float) -> dict[str, Any] | str:
        """The answer, or why there is none."""
        process = self.start()
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), f"{request}\n".encode())
        try:
            line = self.answers.get(timeout=limit)
        except queue.Empty:
            process.kill()
            self.stop()
            return f"did not finish in {limit:g} s"
        if line is None:
            self.stop()
            if process.returncode == REFUSED:
                sys.exit(REFUSED)
            return f"failed with status {process.returncode}"
        return dict(json.loads(line))

    def measure(self, request: str, limit: float, with_memory: bool) -> Timing | str:
        answer = self.ask(request, limit)
        if isinstance(answer, str):
            return answer
        self.system = answer["system"]
        used = used_memory_mib() if with_memory else None
        memory = None if used is None or self.memory_before is None else used - self.memory_before
        return Timing.of(answer["seconds"], memory, answer.get("vendor", False))


def _collect(lines: IO[str], answers: queue.Queue[str | None]) -> None:
    """Passes on what is not an answer. None marks the end."""
    for line in lines:
        if line.startswith(RESULT):
            answers.put(line.removeprefix(RESULT))
        else:
            sys.stderr.write(line)
    answers.put(None)
