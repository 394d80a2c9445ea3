"""Times our side and PyTorch's in turn, and prints a table of both medians and their ratio."""

import argparse
import os
import subprocess
import sys
from dataclasses import dataclass, field

from rows import ARRAY_TITLES, TF32_ROWS, TITLES


@dataclass
class Run:
    """What our side measured on one route."""

    device: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    used_vendor: set[str] = field(default_factory=set)


def run_ours(command: list[str], rows: list[str], settings: dict[str, str]) -> Run:
    """Settings hold for a whole process, so rows in TF32 get a JVM of their own."""
    run = Run()
    for tf32 in False, True:
        if chosen := [row for row in rows if (row in TF32_ROWS) == tf32]:
            run_jvm(command + chosen, settings | {"ND4J_RS_TF32": str(int(tf32))}, run)
    return run


def run_jvm(command: list[str], settings: dict[str, str], run: Run) -> None:
    process = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != 0:
        sys.exit(process.returncode)
    for line in process.stdout.splitlines():
        match line.split():
            case ["device", *name]:
                run.device = " ".join(name)
            case ["median", row, seconds]:
                run.seconds[row] = float(seconds)
            case ["vendor", row]:
                run.used_vendor.add(row)
            case _:
                print(line, file=sys.stderr)


def print_table(lines: list[list[str]]) -> None:
    """Prints Markdown, ready for the docs. The first line is the header."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in [lines[0], ["-" * width for width in widths], *lines[1:]]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--java", required=True)
    parser.add_argument("--classpath", required=True)
    parser.add_argument("rows", nargs="*", default=["networks", "arrays"])
    options = parser.parse_args()
    groups = {"networks": list(TITLES), "arrays": list(ARRAY_TITLES)}
    rows = [row for name in options.rows for row in groups.get(name, [name])]
    command = [options.java, "-cp", options.classpath, "nd4jrs.bench.Benchmarks"]

    # Ours goes first: it refuses unknown rows and the emulator, neither of which needs PyTorch to find out.
    as_found = run_ours(command, rows, {})
    try:
        import torch_rows
    except ImportError as error:
        sys.exit(f"bench: {sys.executable} cannot import PyTorch ({error}); name another interpreter with --python")
    with_vendor = [row for row in rows if row in as_found.used_vendor]
    driver_alone = run_ours(command, with_vendor, {"ND4J_RS_DISABLE": "cublas,cudnn,cusolver"})

    lines = [["Benchmark", "Route", "Ours, ms", "PyTorch, ms", "Ratio"]]
    for row in rows:
        theirs = torch_rows.median_seconds(row)
        if row in TITLES:
            print(f"{row}: PyTorch holds {torch_rows.release_memory()} MiB", file=sys.stderr)
        title = (TITLES | ARRAY_TITLES)[row]
        vendor_runs = [("NVIDIA's libraries", as_found), ("driver alone", driver_alone)]
        for route, run in vendor_runs if row in with_vendor else [("driver alone", as_found)]:
            ours = run.seconds[row]
            lines.append([title, route, f"{ours * 1e3:.3f}", f"{theirs * 1e3:.3f}", f"{ours / theirs:.2f}"])
    print(f"{as_found.device}, PyTorch {torch_rows.version()}, median time per step\n")
    print_table(lines)


if __name__ == "__main__":
    main()
