"""DLESyM at its published size, with random weights: ours, and as earth2studio runs it."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from tests.pacemaker.dlesym import networks, package, stock
from tradewind.pacemaker.dlesym.settings import DLESyMSettings
from tradewind.pacemaker.emulator import Member, Setup
from tradewind.pacemaker.masks import PACIFIC_MASKS
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.target import Target

NSIDE = 64
START = np.datetime64("1990-01-01", "s")


def full_size(folder: Path, make: Callable = networks.u_nets) -> dict[str, str]:
    """The `emulator` section of stand-in weights and states that are written under `folder`."""
    package.states(NSIDE, count=2).to_netcdf(folder / "states.nc")
    weights = package.write_package(folder / "weights", NSIDE, make)
    return {"kind": "dlesym", "weights": weights, "states": str(folder / "states.nc")}


class Steps:
    """Each call repeats the first step, because random weights soon overflow."""

    def __init__(self, section: dict[str, object], device: str, members: int) -> None:
        self._emulator = DLESyMSettings(**section).build(Setup(("sst", "z500"), device))
        cells = self._emulator.cells
        target = Target(lambda _: np.full(cells.lat.shape, 27.0))
        self.nudging: Nudging | None = Nudging(PACIFIC_MASKS["paper"](cells.lat, cells.lon), target)
        batch = [Member(number + 1, number) for number in range(members)]
        self._state = self._emulator.start(batch, START, None)
        self.first = self._state.history

    def __call__(self) -> torch.Tensor:
        step = self._emulator.step(self._state, START, self.nudging)
        step.fetch()
        return step.state.history


def stock_step(weights: str, first: torch.Tensor) -> Callable[[], torch.Tensor]:
    """earth2studio's own call, with its output left on the device."""
    with warnings.catch_warnings(action="ignore"):
        model = stock.load(weights).to(first.device)

    def step() -> torch.Tensor:
        output = next(stock.rollout(model, first, START))
        output[0, 0, 0, 0, 0, 0].item()  # waits for the device
        return output

    return step
