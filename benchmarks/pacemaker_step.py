"""One step of the full-size architecture on the CPU, which must equal earth2studio's."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.pacemaker_case import Steps, full_size, stock_step
from benchmarks.timing import Row


def run() -> Iterator[Row]:
    """CPU time of one call each, for one member."""
    with tempfile.TemporaryDirectory() as folder:
        section = full_size(Path(folder))
        ours = Steps(section, "cpu", members=1)
        ours.nudging = None
        times, states = [], []
        for step in (ours, stock_step(section["weights"], ours.first)):
            start = time.process_time()
            states.append(step()[:, -9:])
            times.append(time.process_time() - start)
    assert states[0][:, -1].isfinite().all()
    torch.testing.assert_close(*states, rtol=0, atol=0, equal_nan=True)
    yield Row("pacemaker-step", times[0], "earth2studio on the CPU; equal to the bit", times[1])
