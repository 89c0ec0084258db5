"""A plug-in emulator of monthly steps whose air temperature is twice its SST."""

import numpy as np

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.pacemaker.emulator import Cells, EmulatorSettings, Samples, Step, Variable

GRID = Grid(np.arange(-80.0, 81, 10), np.arange(0.0, 360, 10))
UNITS = {"sst": "degC", "z500": "m", "t2m": "degC"}


class SlabSettings(EmulatorSettings):
    def build(self, setup):
        return Slab()

    def offers(self):
        return dict.fromkeys(UNITS, "monthly")


class Slab:
    cells = Cells(*GRID.points, is_ocean(GRID))
    provenance = {"emulator": "slab"}
    variables = {name: Variable(name, units, GRID, np.asarray) for name, units in UNITS.items()}

    def start(self, members, time, nudging):
        return {"seeds": np.array([member.seed for member in members])}

    def step(self, state, time, nudging):
        month = time.astype("datetime64[M]")
        draws = [np.random.default_rng([seed, month.astype(int)]) for seed in state["seeds"]]
        noise = np.stack([draw.normal(0, 0.2, GRID.shape) for draw in draws])
        sst = nudging(20 + noise, month + np.timedelta64(15, "D"), step_days=30)
        fields = {"sst": sst, "z500": 5200 + 20 * sst, "t2m": 2 * sst}
        output = {name: Samples(np.array([month]), f[:, None]) for name, f in fields.items()}
        return Step(state, month + 1, fetch=lambda: output)

    def save(self, state):
        return state

    def restore(self, arrays):
        return arrays
