"""The first `tradewind run` of the real sample, in several processes and in one."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.timing import Row, command
from tradewind import threads
from tradewind_flows.executors import machine
from validation.harness import isolated_prefect

_SAMPLE = Path(__file__).parents[1] / "tests/real/sample.yaml"


def _first_run(*options: str) -> float:
    """From start to exit, with an empty root and a new database for Prefect."""
    with tempfile.TemporaryDirectory() as root, patch.dict(os.environ), isolated_prefect():
        # As a user has it: with the reports' figures, and no limit on a step's threads.
        for name in ("TRADEWIND_FIGURES", *threads.VARIABLES):
            os.environ.pop(name, None)
        return command("run", str(_SAMPLE), "--root", root, *options)[0]


def run() -> list[Row]:
    # Ours goes first, so it is the one to compile the kernels if they are not yet cached.
    several, one = _first_run(), _first_run("--processes", "1")
    baseline = f"the same with --processes 1, whose steps may use all {machine.cores()} cores"
    return [Row("first-run", several, baseline, one)]
