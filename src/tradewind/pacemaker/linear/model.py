"""A seasonally varying, noise-driven linear inverse model of SST and Z500.

The state is the leading principal components of each. In a month the ocean moves first, from the
last month's ocean; then the atmosphere, once or day by day, from the new ocean and its own last
state. So a nudged ocean reaches the atmosphere within its month, as the real one does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from tradewind.climate.grids import Grid
from tradewind.pacemaker.emulator import Arrays, Cells, Member, Samples, Step, Variable
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.target import Target

_MONTH_DAYS = 365.25 / 12
_SEASONS = np.eye(12)
_STEP_CELLS = 24_000
"""The most that the months of a daily step and the cells of its map may multiply to."""


def day_weights(days: np.ndarray) -> np.ndarray:
    """Weights of the 12 monthly normals that give each day's, by (day, month)."""
    years = days.astype("datetime64[Y]")
    leap = (years + 1).astype("datetime64[D]") - years == np.timedelta64(366, "D")
    return _two_years()[(days.astype("datetime64[D]") - years).astype(int) + 365 * leap]


@cache
def _two_years() -> np.ndarray:
    """The weights at each noon of a common year, and then of a leap year."""
    cycle = Target(lambda month: _SEASONS[month % 12])
    noons = np.arange("2003-01-01T12", "2005-01-01T12", 24, dtype="datetime64[h]")
    return np.stack([cycle(noon) for noon in noons])


@dataclass(frozen=True)
class Component:
    """One field on its `valid` cells, and for each calendar month its regression and noise."""

    lat: np.ndarray
    lon: np.ndarray
    valid: np.ndarray
    climatology: np.ndarray
    patterns: np.ndarray
    projection: np.ndarray
    operator: np.ndarray
    noise: np.ndarray

    @property
    def grid(self) -> Grid:
        return Grid(self.lat, self.lon)

    def shocks(self, season: int, draws: list[np.random.Generator], steps: int) -> np.ndarray:
        """The noise of some steps, by (step, member, mode)."""
        white = [draw.standard_normal((steps, len(self.patterns))) for draw in draws]
        return np.stack(white, axis=1) @ self.noise[season]

    def scatter(self, values: np.ndarray) -> np.ndarray:
        """Values of the valid cells as maps."""
        maps = np.full((*values.shape[:-1], *self.valid.shape), np.nan, np.float32)
        for target, source in zip(maps.reshape(-1, *self.valid.shape), _rows(values), strict=True):
            target[self.valid] = source
        return maps


def _rows(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[-1])


@dataclass(frozen=True)
class LinearEmulator:
    """An `Emulator`. A step is a year, or less if its daily maps would fill the memory."""

    sst: Component
    height: Component
    daily: bool

    def to_bytes(self) -> bytes:
        parts = {"sst": self.sst, "height": self.height}
        arrays = {f"{name}.{k}": a for name, part in parts.items() for k, a in vars(part).items()}
        arrays["daily"] = np.array([self.daily])
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = load(data)
        sst, height = (
            Component(*(arrays[f"{name}.{field.name}"] for field in fields(Component)))
            for name in ("sst", "height")
        )
        return cls(sst, height, bool(arrays["daily"][0]))

    @cached_property
    def cells(self) -> Cells:
        lat, lon = (points[self.sst.valid] for points in self.sst.grid.points)
        return Cells(lat, lon, np.ones(lat.shape, bool))

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """Z500 is averaged as the weights of its monthly normals and its modes."""
        basis = self.height.scatter(np.r_[self.height.climatology, self.height.patterns])

        def height(weights: np.ndarray) -> np.ndarray:
            return (weights @ basis.reshape(len(basis), -1)).reshape(
                *weights.shape[:2], *basis.shape[1:]
            )

        return {
            "sst": Variable(
                "sea surface temperature", "degC", self.sst.grid, self.sst.scatter, 2**-8
            ),
            "z500": Variable("500 hPa geopotential height", "m", self.height.grid, height, 2**-1),
        }

    @property
    def provenance(self) -> Mapping[str, str]:
        return {"emulator": "built-in linear inverse model"}

    @property
    def _months(self) -> int:
        most = _STEP_CELLS // self.height.valid.size if self.daily else 12
        return next((months for months in (12, 6, 4, 3, 2) if months <= most), 1)

    def start(
        self, members: Sequence[Member], time: np.datetime64, nudging: Nudging | None
    ) -> Arrays:
        ocean, air = (np.zeros((len(members), len(c.patterns))) for c in (self.sst, self.height))
        return {"ocean": ocean, "air": air, "seeds": np.array([m.seed for m in members])}

    def step(self, state: Arrays, time: np.datetime64, nudging: Nudging | None) -> Step[Arrays]:
        months = time.astype("datetime64[M]") + np.arange(self._months)
        stream = int(months[0].astype(int)) % 2**32
        draws = [np.random.default_rng([seed, stream]) for seed in state["seeds"]]
        ocean, air, sea = state["ocean"], state["air"], self.sst
        times = months
        if self.daily:
            times = np.arange(months[0], months[-1] + 1, dtype="datetime64[D]")
        month_of = times.astype(months.dtype)
        ssts = np.empty((len(ocean), months.size, sea.patterns.shape[1]), np.float32)
        airs, share = [], nudging.weights(_MONTH_DAYS) if nudging else np.zeros(1)
        for position, month in enumerate(months):
            season = int(month.astype(int) % 12)
            ocean = ocean @ sea.operator[season] + sea.shocks(season, draws, 1)[0]
            anomaly = ocean @ sea.patterns
            if nudging:
                anomaly *= 1 - share
                anomaly += share * (nudging.target.mean(month) - sea.climatology[season])
                ocean = anomaly @ sea.projection
            np.add(anomaly, sea.climatology[season], out=ssts[:, position])
            coupling, memory = np.split(self.height.operator[season], [ocean.shape[1]])
            shocks = self.height.shocks(season, draws, int((month_of == month).sum()))
            for push in ocean @ coupling + shocks:
                airs.append(air := air @ memory + push)
        normals = day_weights(times) if self.daily else _SEASONS[months.astype(int) % 12]
        weights = np.dstack([np.tile(normals, (len(air), 1, 1)), np.stack(airs, axis=1)])
        output = {"sst": Samples(months, ssts), "z500": Samples(times, weights)}
        return Step(state | {"ocean": ocean, "air": air}, months[-1] + 1, lambda: output)

    def save(self, state: Arrays) -> Arrays:
        return state

    def restore(self, arrays: Arrays) -> Arrays:
        return arrays
