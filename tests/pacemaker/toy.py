"""A plug-in emulator with known answers and DLESyM's timing: 96-hour steps, 6-hourly output."""

import os
import signal
from time import sleep

import numpy as np

from tradewind.climate.grids import Grid
from tradewind.pacemaker.emulator import Cells, EmulatorSettings, Samples, Step, Variable

GRID = Grid(np.arange(-60.0, 61, 20), np.arange(0.0, 360, 30))
HOUR = np.timedelta64(1, "h")
stepped = []
"""The start of every step taken in this process."""


def t2m(times):
    """The same everywhere: the days since 1990."""
    return (times - np.datetime64("1990-01-01")) / (24 * HOUR)


class ToySettings(EmulatorSettings):
    warming: float = 0
    """K a year, everywhere."""
    broken_from: str | None = None
    """The date from which the last member's Z500 is NaN."""

    def build(self, setup):
        return Toy(self)

    def offers(self):
        return {"sst": "monthly", "z500": "daily", "t2m": "daily"}


class Toy:
    """Its weather is the logistic map, so any error in a restart grows to be seen."""

    cells = Cells(*GRID.points, GRID.points[1] != 30)

    def __init__(self, settings):
        self.settings = settings
        self.provenance = {"emulator": "toy", "weights": os.environ.get("TOY_WEIGHTS", "a")}
        units = {"sst": "degC", "z500": "m", "t2m": "K"}
        self.variables = {name: Variable(name, units[name], GRID, np.asarray) for name in units}

    def start(self, members, time, nudging):
        air = np.stack([np.random.default_rng(m.seed).random(GRID.shape) for m in members])
        return {"air": air, "sst": np.full(air.shape, 20.0)}

    def step(self, state, time, nudging):
        stepped.append(time)
        date, _, name = os.environ.get("TOY_SIGNAL", "9999 ").partition(" ")
        if time >= np.datetime64(date):
            os.kill(os.getpid(), signal.Signals[name])
            sleep(0.5)  # a real step outlasts the signal's delivery
        air, sst, heights, ssts = state["air"], state["sst"], [], []
        times = time + 6 * HOUR * np.arange(1, 17)
        for _ in times:
            air = 3.9 * air * (1 - air)
            heights.append(5000 + 100 * air + 10 * sst)
        for when in times[7::8]:
            balance = 20 + self.settings.warming * t2m(when) / 365
            sst = sst + 0.2 * (balance - sst) + air - 0.6
            ssts.append(sst := nudging(sst, when, 2) if nudging else sst)
        z500 = np.stack(heights, axis=1)
        z500[-1, times >= np.datetime64(self.settings.broken_from or "9999")] = np.nan
        output = {
            "z500": Samples(times, z500),
            "sst": Samples(times[7::8], np.stack(ssts, axis=1)),
            "t2m": Samples(times, np.broadcast_to(t2m(times)[:, None, None], z500.shape)),
        }
        return Step({"air": air, "sst": sst}, times[-1], lambda: output)

    def save(self, state):
        return state

    def restore(self, arrays):
        return arrays
