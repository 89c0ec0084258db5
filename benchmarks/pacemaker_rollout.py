"""What a pacemaker run adds to DLESyM's step, and its speed on a GPU against earth2studio's."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from benchmarks.pacemaker_case import NSIDE, Steps, full_size, stock_step
from benchmarks.timing import Row, seconds, side_by_side
from tests.fields import make_field, months
from tests.pacemaker.dlesym import networks, package
from tests.pacemaker.studies import ingest, study
from tradewind.pacemaker.dlesym.coupler import Coupler

_BUDGET = 0.025
_STEPS_A_YEAR = 365.25 / 4
_VARIANTS: dict[str, dict] = {
    "": {},
    "-compiled": {"compile": True},
    "-compiled-float16": {"compile": True, "precision": "float16"},
}


def _around_the_model(folder: Path, section: dict[str, str], members: int) -> float:
    """CPU seconds of all threads for each member and step, so overlap earns no credit.

    The jobs of a two-year pacemaker run, into a store, with the model's call replaced by noise
    that compresses no better than weather does.
    """
    rng = np.random.default_rng(0)
    climate = torch.from_numpy(package.states(NSIDE, count=1).values[:, :1])
    noise = gaussian_filter(rng.normal(size=(members, 16, 1, 12, NSIDE, NSIDE)), 2, axes=(4, 5))
    output = (climate * (1 + 0.02 * torch.from_numpy(noise).float())).contiguous()
    lat, lon = np.arange(-88, 89, 2), np.arange(0, 360, 2)
    sst = make_field(25 + rng.normal(size=(24, 89, 180)), lat, lon, months("1990-01", 24))
    root, calls = ingest(folder, sst=sst), []

    def instant(*_: object) -> torch.Tensor:
        calls.append(None)
        return output

    years = {"record": [1990, 1991], "baseline": [1990, 1991], "adjustment": 0}
    chosen = {"experiments": ["pacemaker-other"], "climatology": "sst", "members": members}
    with patch.object(Coupler, "__call__", instant):
        start = time.process_time()
        study(root, emulator=section, **years, **chosen)
        return (time.process_time() - start) / (len(calls) * members)


def against_stock(
    section: dict[str, str], device: str, members: int, variants: dict[str, dict] = _VARIANTS
) -> Iterator[Row]:
    """Seconds for each member-year. The baseline is the faster of one member and a batch."""
    first = Steps(section, device, members).first
    stock = {size: stock_step(section["weights"], first[:size]) for size in (1, members)}
    size = min(stock, key=lambda size: min(seconds(stock[size]) for _ in range(3)) / size)
    card = torch.cuda.get_device_name() if device == "cuda" else device
    for suffix, options in variants.items():
        ours = Steps(section | options, device, members)
        baseline = f"earth2studio, {size} at a time, on one {card}"
        row = side_by_side("", ours, baseline, stock[size], scale=members / size)
        year = _STEPS_A_YEAR / members
        name = f"pacemaker-rollout-gpu{suffix}"
        yield Row(name, row.seconds * year, baseline, row.baseline_seconds * year)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        section = full_size(Path(scratch), networks.simple)
        budget = "the budget for a member and step"
        for name, members in (("pacemaker-rollout", 10), ("pacemaker-rollout-1-member", 1)):
            (folder := Path(scratch, name)).mkdir()
            yield Row(name, _around_the_model(folder, section, members), budget, _BUDGET)
        if torch.cuda.is_available():
            (folder := Path(scratch, "gpu")).mkdir()
            yield from against_stock(full_size(folder), "cuda", members=10)
