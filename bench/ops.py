"""Times every op against its floor, and prints the worst first. scripts/bench describes the options."""

import argparse
import importlib.util
import json
import re
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from results import DRIVER, FOUND
from worker import Worker

Row = dict[str, Any]

# Of an op's inputs and outputs together. As FLOAT, they are several times the size of any card's cache.
ELEMENTS = 1 << 25
CHECK_ELEMENTS = 1 << 10
# An op stops growing before one run of it would take longer.
SECONDS_PER_RUN = 0.04
START_SECONDS = 120
# As in a program that has run for a while. A heap that is still growing would add its page faults to a few calls.
WARM_HEAP = ["-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch"]
# An op is a cliff if it takes more than this many times its floor, and more than this many times PyTorch's time.
CLIFF = 5
PEER_CLIFF = 2


def excess(row: Row) -> float:
    """Above 1 for a cliff."""
    return float(row["seconds"] / max(CLIFF * row["floor"], PEER_CLIFF * row.get("peer", 0)))


class Peer:
    """PyTorch, in a process of its own."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        script = Path(__file__).with_name("torch_calls.py")
        self.worker = Worker([sys.executable, str(script)], {"BENCH_TINY": "1"} if options.check else {})
        self.is_used = not options.ours_only and importlib.util.find_spec("torch") is not None
        self.twins: list[str] = []
        if self.is_used:
            self.worker.start()

    def add_time(self, row: Row) -> None:
        if not (self.twins and self.worker.process):
            about = self.worker.ask("", START_SECONDS)
            self.twins = sys.exit(f"bench: PyTorch {about}") if isinstance(about, str) else about["ops"]
        if row["op"] in self.twins:
            start = time.perf_counter()
            answer = self.worker.ask(json.dumps(row), self.options.limit)
            row.update({"peer_error": answer} if isinstance(answer, str) else answer)
            # What finding that time added to the command's own.
            row["peer_cost"] = time.perf_counter() - start


@dataclass
class Survey:
    about: dict[str, Any]
    rows: list[Row] = field(default_factory=list)
    # The ops that have no case which can grow, and those whose process had to be ended, with the reason.
    unmeasured: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, op: str, answer: dict[str, Any] | str) -> None:
        if isinstance(answer, str):
            self.failures[op] = answer
            return
        timed = [{"op": op, "ratio": row["seconds"] / row["floor"], **row} for row in answer["rows"] if "floor" in row]
        self.rows += timed
        if not timed:
            self.unmeasured.append(op)

    def compare(self, peer: Peer, with_all: bool) -> None:
        """Only a row that is far from its floor needs PyTorch's time. The worst go first, in case of an interrupt."""
        for row in sorted(self.rows, key=excess, reverse=True):
            try:
                if with_all or excess(row) > 1:
                    peer.add_time(row)
            except KeyboardInterrupt:
                self.failures["PyTorch"] = f"was interrupted, at the rows within {row['ratio']:.1f} times their floor"
                return

    def finish(self) -> None:
        self.rows.sort(key=excess, reverse=True)
        for row in self.rows:
            del row["calls"]

    def worst_rows(self) -> list[Row]:
        """One for each op."""
        worst: dict[str, Row] = {}
        for row in self.rows:
            worst.setdefault(row["op"], row)
        return list(worst.values())

    def table(self) -> str:
        worst, rates = self.worst_rows(), self.about["rates"]
        far = {row["op"] for row in self.rows if row["ratio"] > CLIFF}
        lines = [
            f"{self.about['system']}: {rates['device_bytes'] / 1e9:.0f} GB/s in its memory, "
            f"{rates['bus_bytes'] / 1e9:.1f} GB/s to the host, {rates['multiplications'] / 1e12:.1f} T "
            f"multiplications/s, and {rates['latency'] * 1e6:.0f} us for a tiny op and a wait.",
            f"{len(far)} of {len(worst)} ops take over {CLIFF} times their floor. Of those, "
            f"{sum(excess(row) > 1 for row in worst)} have no twin, or take over {PEER_CLIFF} times PyTorch's time.",
            "",
            "| Op | Over its floor | Over PyTorch | ms | Launches | Waits | Bytes over needed | Layout | Shapes |",
            "|---|---|---|---|---|---|---|---|---|",
        ]
        for row in worst:
            over_peer = f"{row['seconds'] / row['peer']:.2f}" if "peer" in row else ""
            over_peer = f"under {over_peer}" if "peer_is_bound" in row else over_peer
            lines.append(
                f"| {row['op']} | {row['ratio']:.1f} | {over_peer} | {row['seconds'] * 1e3:.3f} | {row['launches']} "
                f"| {row['waits']} | {row['kernel_bytes'] / max(row['bytes'], 1):.1f} | {row['layout']} "
                f"| {row['shapes']} |"
            )
        return "\n".join(lines)


def shard(text: str) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected a part and a number of parts, such as 1/3, not '{text}'")
    return slice(int(match[1]) - 1, None, int(match[2]))


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression: {error}") from error


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench ops", description=__doc__)
    parser.add_argument("--java", required=True)
    parser.add_argument("--classpath", required=True)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--ours-only", action="store_true")
    parser.add_argument("--json", type=Path)
    parser.add_argument("--route", choices=[FOUND, DRIVER], default=DRIVER)
    parser.add_argument("--limit", type=float, default=20)
    parser.add_argument("--shard", type=shard, default=slice(None))
    parser.add_argument("patterns", nargs="*", type=pattern, default=[pattern("")])
    return parser.parse_intermixed_args()


def main() -> None:
    options = read_options()
    sizes = [str(CHECK_ELEMENTS), "Infinity"] if options.check else [str(ELEMENTS), str(SECONDS_PER_RUN)]
    heap = [] if options.check else WARM_HEAP
    command = [options.java, *heap, "-cp", options.classpath, "nd4jrs.cliffs.OpBenchmark", *sizes]
    worker = Worker(command, {"ND4J_RS_DISABLE": "cublas,cudnn,cusolver"} if options.route == DRIVER else {})
    peer = Peer(options)

    def start() -> dict[str, Any]:
        about = worker.ask("", START_SECONDS)
        return sys.exit(f"bench: the JVM {about}") if isinstance(about, str) else about

    survey = Survey(start() | {"route": options.route})
    ops = [op for op in survey.about.pop("ops") if any(one.search(op) for one in options.patterns)][options.shard]
    if not ops or (survey.about["system"] == "CUDA emulator" and not options.check):
        worker.stop()
        sys.exit("bench: " + ("the emulator's speed means nothing: use a GPU, or --check" if ops else "no op matches"))
    try:
        for op in ops:
            if not worker.process:
                start()
            survey.add(op, worker.ask(op, options.limit))
    except KeyboardInterrupt:
        survey.failures[op] = "was interrupted"
        peer.is_used = False
    worker.stop()
    if peer.is_used:
        survey.compare(peer, options.check)
    peer.worker.stop()
    survey.finish()

    if options.json:
        options.json.write_text(json.dumps(vars(survey), indent=1) + "\n")
    print(f"{len(survey.worst_rows())} ops tried, in {len(survey.rows)} ways" if options.check else survey.table())
    for row in survey.rows:
        if "peer_error" in row:
            print(f"The twin of {row['op']} failed on {row['shapes']}: {row['peer_error']}")
    if refused := sorted({row["op"] for row in survey.rows if "error" in row}):
        print(f"\nA larger size was refused, in some layout: {', '.join(refused)}")
    if survey.unmeasured:
        print(f"\nNo case can grow: {', '.join(survey.unmeasured)}")
    if survey.failures:
        sys.exit("\n".join(["bench: these have no result:", *(f"{op} {why}" for op, why in survey.failures.items())]))


if __name__ == "__main__":
    main()
