"""Times our side and then PyTorch's, and prints the tables. scripts/bench describes the options."""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import report
from results import DRIVER, FOUND, Results
from rows import EAGER, GROUPS, ROWS, SUITES
from worker import Worker


@dataclass(frozen=True)
class Schedule:
    """Seconds of warm-up and of timing. Only a row that spends its time in Java gets the JIT compiler's warm-up."""

    name: str
    jit_warm_up: float
    warm_up: float
    timed: float
    pytorch_timed: float
    # A single op's time hardly varies.
    array_timed: float
    min_samples: int = 10

    def request(self, row: str, mode: str) -> str:
        is_ours = mode in (FOUND, DRIVER)
        warm_up = self.jit_warm_up if is_ours and not ROWS[row].is_gpu_bound else self.warm_up
        timed = self.timed if is_ours else self.pytorch_timed
        if row in SUITES["arrays"]:
            warm_up = timed = self.array_timed
        return f"{ROWS[row].bf16_of or row} {mode} {warm_up} {timed} {self.min_samples}"


FULL = Schedule("full", jit_warm_up=5, warm_up=1, timed=3, pytorch_timed=3, array_timed=0.2)
QUICK = Schedule("quick", jit_warm_up=4, warm_up=0.1, timed=1.5, pytorch_timed=0.3, array_timed=0.03)
CHECK = Schedule("check", jit_warm_up=0, warm_up=0, timed=0, pytorch_timed=0, array_timed=0, min_samples=1)


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.schedule = CHECK if options.check else QUICK if options.quick else FULL
        settings = " ".join(f"{name}={value}" for name, value in os.environ.items() if name.startswith("ND4J_RS_"))
        self.results = Results({"schedule": self.schedule.name, "settings": settings})

    def measure(self, worker: Worker, row: str, mode: str) -> None:
        """Saves at once, so that a run which is cut short keeps what it has."""
        with_memory = row not in SUITES["arrays"] and mode in (FOUND, DRIVER, EAGER)
        outcome = worker.measure(self.schedule.request(row, mode), self.options.limit, with_memory)
        self.results.rows.setdefault(row, {})[mode] = outcome
        if worker.system:
            self.results.about["device" if mode in (FOUND, DRIVER) else "pytorch"] = worker.system
        print(
            f"{row} ({mode}): {outcome if isinstance(outcome, str) else f'{outcome.mean_ms:.3f} ms'}", file=sys.stderr
        )
        if self.options.json:
            self.results.save(self.options.json)

    def ours(self, rows: list[str], route: str) -> None:
        """A row gets a JVM of its own, so that no other's garbage, cache or profile counts. Single ops share one."""
        tiny = f"-Dnd4jrs.bench.tiny={str(self.options.check).lower()}"
        command = [self.options.java, tiny, "-cp", self.options.classpath, "nd4jrs.bench.Benchmarks"]
        settings = {"ND4J_RS_DISABLE": "cublas,cudnn,cusolver"} if route == DRIVER else {}
        shared = [row for row in rows if row in SUITES["arrays"] or self.options.check]
        for group in filter(None, [*([row] for row in rows if row not in shared), shared]):
            own = {"ND4J_RS_PRECISION": ROWS[group[0]].precision}
            if ROWS[group[0]].compiles_fit:
                own["ND4J_RS_COMPILE"] = "1"
            if group[0] in SUITES["arrays"]:
                # Otherwise all but the last of a step's calls would be dropped, since nothing reads their results.
                own["ND4J_RS_LAZY"] = "0"
            worker = Worker(command, settings | own)
            for row in group:
                self.measure(worker, row, route)
            worker.stop()

    def pytorch(self) -> Worker:
        script = str(Path(__file__).with_name("torch_rows.py"))
        return Worker([sys.executable, script], {"BENCH_TINY": "1" if self.options.check else ""})

    def all(self, rows: list[str]) -> None:
        options = self.options
        pytorch = None if options.ours_only or options.peer else self.pytorch()
        if pytorch:
            # It imports PyTorch meanwhile, and leaves the GPU alone until its first request.
            pytorch.start()
        if options.peer:
            saved = Results.load([options.peer])
            self.results.about["pytorch"] = saved.about.get("pytorch", "")
            for row in rows:
                modes = saved.rows.get(row, {})
                self.results.rows[row] = {mode: modes[mode] for mode in modes if mode not in (FOUND, DRIVER)}
        if options.route != DRIVER:
            self.ours(rows, FOUND)
        if options.route != FOUND:
            self.ours([row for row in rows if not self.results.driver_alone(row)], DRIVER)
        if pytorch:
            for row in rows:
                self.measure(pytorch, row, EAGER)
            # After the eager ones, whose memory must not include what graphs leave behind.
            for row in rows:
                for mode in ROWS[row].faster_modes:
                    self.measure(pytorch, row, mode)
            pytorch.stop()


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--java", required=True)
    parser.add_argument("--classpath", required=True)
    for flag in "--quick", "--check", "--ours-only":
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--json", type=Path)
    parser.add_argument("--route", choices=[FOUND, DRIVER, "both"], default="both")
    parser.add_argument("--limit", type=float, default=120)
    parser.add_argument("rows", nargs="*", default=list(SUITES))
    options = parser.parse_intermixed_args()
    rows = list(dict.fromkeys(row for name in options.rows for row in GROUPS.get(name, [name])))
    if unknown := [row for row in rows if row not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; the groups are {list(GROUPS)}, and the rows {list(ROWS)}")

    run = Run(options)
    run.all(rows)
    print(f"{len(rows)} rows tried" if options.check else report.everything(run.results))
    if failures := run.results.failures():
        sys.exit("\n".join(["bench: these have no result:", *failures]))


if __name__ == "__main__":
    main()
