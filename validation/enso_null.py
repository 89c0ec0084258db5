"""The size and power of the test of skill, on real ENSO.

Each record is built from 5-year blocks of detrended ERSSTv5 anomalies, July to June, drawn at
random. The "models" draw from alternate decades, and the "observations" from the others. Every
record gets its own warming pattern, which cannot affect ENSO, so any skill is false. For the power,
a slow swing of the zonal gradient is added, and does scale ENSO.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import detrend

from tradewind.climate.calendars import month_starts
from tradewind.climate.grids import PACIFIC, Grid
from tradewind.climate.indices import INDICES
from tradewind.climate.reader import read
from tradewind.enso.mean_state import on_basin
from validation.enso_cases import learn, skill_tests, windows_of
from validation.harness import Row

MODELS, BLOCK = 11, 5
YEARS = np.arange(1870, 2100)
SWING, EFFECT = 0.2, 0.25
"""The planted swing of the eastern minus central SST in K, and the share of ENSO that it adds."""


@dataclass(frozen=True)
class Blocks:
    """Real anomalies by year from July: `annual` (year, lat, lon) and `index` (year, month)."""

    annual: np.ndarray
    index: np.ndarray
    grid: Grid

    @classmethod
    def of(cls, sst: xr.DataArray, step: int) -> "Blocks":
        """Detrend a record that starts in January, on every `step`-th cell of the Pacific grid."""
        field = read(sst, grid="pacific")
        count = (field.time.size - 6) // 12
        field = field[6 : 6 + 12 * count]
        every = slice(step // 2, None, step)
        maps = on_basin(field).values[:, every, every]
        annual = maps.reshape(count, 12, *maps.shape[1:]).mean(axis=1, dtype=float)
        months = INDICES["nino34"].of(field).values.reshape(count, 12)
        grid = Grid(PACIFIC.lat[every], PACIFIC.lon[every])
        return cls(detrend(annual, axis=0), detrend(months, axis=0), grid)

    def record(self, random: np.random.Generator, parity: int, effect: bool) -> xr.Dataset:
        """Draw the windows of one record, from the odd or the even decades."""
        count = YEARS.size // BLOCK
        decades = random.choice(np.arange(parity, len(self.index) // 10, 2), count)
        starts = 10 * decades + random.integers(0, 10 - BLOCK + 1, count)
        chosen = (starts[:, None] + np.arange(BLOCK)).ravel()
        lat, lon = self.grid.points
        # Eastern minus central SST is about 1 in this pattern, and its Nino3.4 mean about 0.
        gradient = 0.67 * np.exp(-((lat / 10) ** 2)) * np.tanh((lon - 215) / 30)
        pattern = 1 + random.normal(0.2, 0.2) * gradient + random.normal(0, 0.004) * lat
        warming = 3 * np.linspace(0, 1, YEARS.size) ** 3
        swing = effect * np.sin(2 * np.pi * (YEARS / random.uniform(70, 100) + random.random()))
        scale = 1 + EFFECT * swing
        maps = scale[:, None, None] * self.annual[chosen] + np.multiply.outer(warming, pattern)
        maps = (maps + np.multiply.outer(SWING * swing, gradient)) * self.annual.any(axis=0)
        index = scale[:, None] * self.index[chosen] + warming[:, None]
        time = month_starts(12 * YEARS[0] + np.arange(index.size))
        annual = xr.DataArray(maps, {"year": YEARS, "lat": self.grid.lat, "lon": self.grid.lon})
        return windows_of(annual, xr.DataArray(index.ravel(), {"time": time}), 2024)


def case(blocks: Blocks, seed: int, effect: bool, networks: bool) -> dict[str, float]:
    """Train on one draw of the models, and test on one draw of the observations."""
    random = np.random.default_rng(seed)
    observed = blocks.record(random, 1 - seed % 2, effect).sel(year=slice(2024))
    observed = observed.expand_dims(product=["shuffled"])
    states = {"estimated": observed.mean_state, "cleaned": observed.cleaned}
    members = [[blocks.record(random, seed % 2, effect) for _ in range(2)] for _ in range(MODELS)]
    found = xr.concat([learn(*pair, states, networks) for pair in members], "network")
    return skill_tests(observed.amplitude, found.estimated, found.cleaned, seed)


def rows(
    sst: xr.DataArray, cases: int, effect: bool = False, networks: bool = False
) -> Iterator[Row]:
    """Summarise the cases with the seeds from 0."""
    # The networks' four poolings need 16 rows of cells.
    blocks = Blocks.of(sst, 3 if networks else 5)
    found = pd.DataFrame([case(blocks, seed, effect, networks) for seed in range(cases)])
    name = ("enso-power" if effect else "enso-false-skill") + "-networks" * networks
    learner = "networks" if networks else "ridge"
    table = f"Shuffled ERSSTv5, {'a planted' if effect else 'no'} effect: {cases} cases, {learner}"
    yield Row(name, found["skill"].mean(), "Share with skill declared", table)
    yield Row(f"{name}-best-r", found["best-r"].median(), "Median best r", table)
    yield Row(f"{name}-paper", found["paper-skill"].mean(), "Share, with the residual", table)
    yield Row(f"{name}-paper-best-r", found["paper-best-r"].median(), "Its median best r", table)
