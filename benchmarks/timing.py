"""What every benchmark reports, and how it is timed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One case. `baseline` says what it is compared with, and on what fraction that was timed."""

    name: str
    seconds: float
    baseline: str
    baseline_seconds: float

    @property
    def ratio(self) -> float:
        """How many times faster than the baseline."""
        return self.baseline_seconds / self.seconds

    def __str__(self) -> str:
        return (
            f"{self.name:30} {self.seconds:9.3f} s {self.ratio:8.1f}x  "
            f"against {self.baseline_seconds:.3f} s: {self.baseline}"
        )


def seconds(work: Callable[[], object]) -> float:
    """The wall-clock time of one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(
    name: str,
    work: Callable[[], object],
    baseline: str,
    baseline_work: Callable[[], object],
    *,
    scale: float = 1,
    repeats: int = 3,
) -> Row:
    """Median times of two functions that take turns, after a call of each that is not timed.

    `baseline_work` does one part in `scale` of the work.
    """
    times = [(seconds(work), seconds(baseline_work)) for _ in range(repeats + 1)][1:]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    return Row(name, ours, baseline, theirs * scale)
