"""Results as Markdown. As a program, it rewrites the figures in the docs: report.py RESULTS..."""

import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from chart import chart
from results import DRIVER, Results, Timing
from rows import EAGER, ROWS, SUITES


def ratio(ours: Timing | None, theirs: Timing | None) -> float | None:
    return ours.mean_ms / theirs.mean_ms if ours and theirs else None


def number(value: float | None) -> str:
    """Three digits, or all that are before the point."""
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def two_places(value: float | None) -> str:
    return number(value) if value is None or value >= 10 else f"{value:.2f}"


def measured(results: Results, suite: str) -> list[str]:
    return [row for row in SUITES[suite] if row in results.rows]


def cells(results: Results, row: str) -> dict[str, str]:
    ours = results.ours(row)
    eager = results.timing(row, EAGER)
    best = results.best(row) if ROWS[row].faster_modes else None

    def memory(timing: Timing | None) -> str:
        return f"{timing.memory_mib:,}" if timing and timing.memory_mib else ""

    alone = results.timing(row, DRIVER)
    has_failed_alone = DRIVER in results.rows[row] and not alone
    return {
        "Row": ROWS[row].title,
        "Ours, ms": number(ours.mean_ms) if ours else "failed",
        "Worst": number(ours.worst_ms if ours else None),
        "Driver alone": "failed"
        if has_failed_alone
        else number(alone.mean_ms if alone and alone is not ours else None),
        "Eager, ms": number(eager.mean_ms if eager else None),
        "Best, ms": number(best.mean_ms if best else None),
        "Over eager": two_places(ratio(ours, eager)),
        "Over best": two_places(ratio(ours, best)),
        "Ours, MiB": memory(ours),
        "Eager, MiB": memory(eager),
    }


def table(results: Results, suite: str) -> str:
    """Without the columns that are empty."""
    rows = [cells(results, row) for row in measured(results, suite)]
    widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in rows[0] if any(r[name] for r in rows)}
    lines = [{name: name for name in widths}, {name: "-" * width for name, width in widths.items()}, *rows]
    return "\n".join("| " + " | ".join(line[name].ljust(widths[name]) for name in widths) + " |" for line in lines)


def ratios(
    rows: list[str], ours: Callable[[str], Timing | None], theirs: Callable[[str], Timing | None]
) -> dict[str, float]:
    return {row: value for row in rows if (value := ratio(ours(row), theirs(row)))}


def spread(values: dict[str, float]) -> str:
    mean, low, high = (two_places(summarise(values.values())) for summarise in (statistics.geometric_mean, min, max))
    return f"{mean} (from {low} to {high})"


def summary(results: Results, suite: str) -> str:
    """Sentences with the geometric means and the ranges. They own up to any row that has no ratio."""
    rows = measured(results, suite)

    def eager(row: str) -> Timing | None:
        return results.timing(row, EAGER)

    if not (over_eager := ratios(rows, results.ours, eager)):
        return ""
    wins = sum(value < 1 for value in over_eager.values())
    sentences = [
        f"Over {len(over_eager)} rows, our time is **{spread(over_eager)}** of PyTorch eager's, as a geometric mean.",
        f"We are faster on {wins}, and slower on {len(over_eager) - wins}.",
    ]
    if missing := [row for row in rows if row not in over_eager]:
        sentences.append(f"That leaves out {', '.join(missing)}, where one side has no result.")
    alone = ratios(rows, results.driver_alone, eager)
    if alone.keys() == over_eager.keys() and alone != over_eager:
        sentences.append(f"With the driver alone, it is {spread(alone)}.")
    if over_best := ratios([row for row in rows if ROWS[row].faster_modes], results.ours, results.best):
        sentences.append(
            f"Against PyTorch's best mode, on the {len(over_best)} that have one, it is {spread(over_best)}."
        )
    return "\n".join(sentences)


def conditions(results: Results) -> str:
    about = results.about
    peer = f", beside PyTorch {about['pytorch']}" if about.get("pytorch") else ""
    return f"Measured on one {about.get('device', 'GPU')}{peer}, with the {about['schedule']} schedule."


def everything(results: Results) -> str:
    suites = [suite for suite in SUITES if measured(results, suite)]
    parts = [part for suite in suites for part in (table(results, suite), summary(results, suite))]
    return "\n\n".join(filter(None, [conditions(results), *parts]))


def rewrite(page: Path, part: str, text: str) -> None:
    """Replaces what stands between the comments `<!-- PART -->` and `<!-- end -->`."""
    pattern = re.compile(f"(<!-- {part} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, count = pattern.subn(lambda match: f"{match[1]}{text}\n{match[2]}", page.read_text(encoding="utf-8"))
    if count != 1:
        sys.exit(f"bench: {page} must have one part that starts with <!-- {part} -->")
    page.write_text(content, encoding="utf-8")


def update_docs(results: Results) -> None:
    """Only for the suites whose every row was run on our side and PyTorch's, so that no loss can be left out."""
    root = Path(__file__).resolve().parent.parent
    whole = [suite for suite, rows in SUITES.items() if all(len(results.rows.get(row, ())) > 1 for row in rows)]
    if not whole or results.about.get("schedule") == "check":
        sys.exit("bench: these results do not have all rows of any table, timed on both sides")
    for suite in whole:
        parts = [conditions(results), table(results, suite)]
        if suite == "workloads":
            rewrite(root / "README.md", "headline", summary(results, suite))
            over_eager = ratios(SUITES[suite], results.ours, lambda row: results.timing(row, EAGER))
            bars = chart({ROWS[row].title: value for row, value in over_eager.items()})
            (root / "docs/performance.svg").write_text(bars + "\n", encoding="utf-8")
        else:
            parts.append(summary(results, suite))
        rewrite(root / "docs/performance.md", suite, "\n\n".join(parts))
    print("Rewrote the figures for", ", ".join(whole))


if __name__ == "__main__":
    update_docs(Results.load([Path(name) for name in sys.argv[1:]]))
