"""What every benchmark reports, and how it is timed."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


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


def command(*words: str) -> tuple[float, float]:
    """The seconds and peak gigabytes of `tradewind WORDS`.

    A child's peak starts from its parent's, so the caller must never have held much data.
    """
    start = time.perf_counter()
    script = Path(sys.executable).with_name("tradewind")
    with subprocess.Popen([script, *words], stdout=subprocess.DEVNULL) as child:
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"tradewind {words[0]} failed")
    return time.perf_counter() - start, used.ru_maxrss / 1e6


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
