"""What a run measured, and its JSON file."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rows import EAGER, ROWS

# Our routes: with whichever of NVIDIA's libraries are found, and with none.
FOUND = "found"
DRIVER = "driver"


@dataclass
class Timing:
    """The steps of one row on one of our routes, or in one of PyTorch's modes."""

    mean_ms: float
    worst_ms: float
    samples: int
    # As nvidia-smi shows it after the last step.
    memory_mib: int | None = None
    # Whether our side called NVIDIA's libraries.
    vendor: bool = False

    @staticmethod
    def of(seconds: list[float], memory_mib: int | None, vendor: bool) -> "Timing":
        return Timing(statistics.fmean(seconds) * 1e3, max(seconds) * 1e3, len(seconds), memory_mib, vendor)


@dataclass
class Results:
    # The GPU's name, PyTorch's version, the schedule and our settings.
    about: dict[str, str] = field(default_factory=dict)
    # By row, and then by route or mode. A text says why there is no timing.
    rows: dict[str, dict[str, Timing | str]] = field(default_factory=dict)

    def timing(self, row: str, mode: str) -> Timing | None:
        outcome = self.rows.get(row, {}).get(mode)
        return outcome if isinstance(outcome, Timing) else None

    def ours(self, row: str) -> Timing | None:
        return self.timing(row, FOUND if FOUND in self.rows.get(row, {}) else DRIVER)

    def driver_alone(self, row: str) -> Timing | None:
        found = self.timing(row, FOUND)
        return found if found and not found.vendor else self.timing(row, DRIVER)

    def best(self, row: str) -> Timing | None:
        """PyTorch's fastest mode."""
        timings = filter(None, (self.timing(row, mode) for mode in (EAGER, *ROWS[row].faster_modes)))
        return min(timings, key=lambda timing: timing.mean_ms, default=None)

    def failures(self) -> list[str]:
        outcomes = ((row, mode, outcome) for row, modes in self.rows.items() for mode, outcome in modes.items())
        return [f"{row} ({mode}): {outcome}" for row, mode, outcome in outcomes if isinstance(outcome, str)]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @staticmethod
    def load(paths: list[Path]) -> "Results":
        """Where several files have the same measurement, the last one's counts."""
        results = Results()
        for path in paths:
            try:
                saved = json.loads(path.read_bytes())
                results.about |= saved["about"]
                for row in filter(ROWS.__contains__, saved["rows"]):
                    for mode, outcome in saved["rows"][row].items():
                        results.rows.setdefault(row, {})[mode] = (
                            outcome if isinstance(outcome, str) else Timing(**outcome)
                        )
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise SystemExit(f"bench: cannot read {path} as a file that --json wrote: {error!r}") from error
        return results
