"""A seasonally varying, noise-driven linear inverse model of SST and Z500.

The state is the leading principal components of each field. In every month the ocean is advanced
first, from the previous month's ocean. The atmosphere follows, once or day by day, from the new
ocean and its own previous state. A nudged ocean therefore affects the atmosphere within the same
month, as the real one does.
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
"""The limit on months per step times cells per map with daily output, which bounds memory."""


def day_weights(days: np.ndarray) -> np.ndarray:
    """Return the weights that interpolate a monthly climatology to noon of each day.

    The interpolation preserves the monthly means.

    Parameters
    ----------
    days
        Gregorian dates, as datetime64 of shape (day,).

    Returns
    -------
    numpy.ndarray
        The weights of January to December, of shape (day, 12).
    """
    years = days.astype("datetime64[Y]")
    leap = (years + 1).astype("datetime64[D]") - years == np.timedelta64(366, "D")
    return _two_years()[(days.astype("datetime64[D]") - years).astype(int) + 365 * leap]


@cache
def _two_years() -> np.ndarray:
    """Return the weights at each noon of a common year, followed by those of a leap year."""
    # Interpolation is linear in the monthly values, so interpolating unit vectors gives weights.
    cycle = Target(lambda month: _SEASONS[month % 12])
    noons = np.arange("2003-01-01T12", "2005-01-01T12", 24, dtype="datetime64[h]")
    return np.stack([cycle(noon) for noon in noons])


@dataclass(frozen=True)
class Component:
    """The fitted model of one field, either SST or height.

    Parameters
    ----------
    lat, lon
        The coordinates of the field's grid, in degrees.
    valid
        A mask (lat, lon) of the cells that have data. The axis `cell` below runs over these.
    climatology
        The mean of each calendar month, of shape (12, cell).
    patterns
        The EOFs (mode, cell), which turn principal components into anomalies.
    projection
        The matrix (cell, mode) that turns anomalies into principal components.
    operator
        Each calendar month's regression coefficients, of shape (12, predictor, mode). For height,
        the predictors are the ocean's modes followed by its own.
    noise
        The square root of each calendar month's noise covariance, of shape (12, mode, mode).
    """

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
        """The grid that the field was fitted on."""
        return Grid(self.lat, self.lon)

    def shocks(self, season: int, draws: list[np.random.Generator], steps: int) -> np.ndarray:
        """Draw the noise of some time steps, with shape (step, member, mode).

        Parameters
        ----------
        season
            The calendar month, where 0 is January.
        draws
            One random generator for each member, so that no member depends on its batch.
        steps
            The number of time steps.
        """
        white = [draw.standard_normal((steps, len(self.patterns))) for draw in draws]
        return np.stack(white, axis=1) @ self.noise[season]

    def scatter(self, values: np.ndarray) -> np.ndarray:
        """Place values on float32 maps (..., lat, lon), with NaN outside the valid cells.

        Parameters
        ----------
        values
            The values of the valid cells, of shape (..., cell).
        """
        maps = np.full((*values.shape[:-1], *self.valid.shape), np.nan, np.float32)
        rows = values.reshape(-1, values.shape[-1])
        for target, source in zip(maps.reshape(-1, *self.valid.shape), rows, strict=True):
            target[self.valid] = source
        return maps


@dataclass(frozen=True)
class LinearEmulator:
    """The fitted linear inverse model, as an `Emulator`.

    A step is one year, or less if a year of daily maps would take too much memory.

    Parameters
    ----------
    sst, height
        The models of the ocean and of the atmosphere.
    daily
        Whether the atmosphere advances by days instead of months.
    """

    sst: Component
    height: Component
    daily: bool

    def to_bytes(self) -> bytes:
        """Serialise the fitted parameters in the safetensors format."""
        parts = {"sst": self.sst, "height": self.height}
        arrays = {f"{name}.{k}": a for name, part in parts.items() for k, a in vars(part).items()}
        arrays["daily"] = np.array([self.daily])
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Rebuild a fitted model.

        Parameters
        ----------
        data
            The result of `to_bytes`.
        """
        arrays = load(data)
        sst, height = (
            Component(*(arrays[f"{name}.{field.name}"] for field in fields(Component)))
            for name in ("sst", "height")
        )
        return cls(sst, height, bool(arrays["daily"][0]))

    @cached_property
    def cells(self) -> Cells:
        """The cells that have SST, as a flat list. All of them are sea."""
        lat, lon = (points[self.sst.valid] for points in self.sst.grid.points)
        return Cells(lat, lon, np.ones(lat.shape, bool))

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """The outputs `sst` and `z500`.

        Z500 is averaged over time as the coefficients of its 12 climatological maps and its EOFs,
        and only the averages are expanded into maps.
        """
        basis = self.height.scatter(np.r_[self.height.climatology, self.height.patterns])

        def height(weights: np.ndarray) -> np.ndarray:
            flat = weights @ basis.reshape(len(basis), -1)
            return flat.reshape(*weights.shape[:2], *basis.shape[1:])

        return {
            "sst": Variable(
                "sea surface temperature", "degC", self.sst.grid, self.sst.scatter, 2**-8
            ),
            "z500": Variable("500 hPa geopotential height", "m", self.height.grid, height, 2**-1),
        }

    @property
    def provenance(self) -> Mapping[str, str]:
        """The attributes that name this emulator in its output."""
        return {"emulator": "built-in linear inverse model"}

    @property
    def _months_per_step(self) -> int:
        """The length of a step. It divides 12, so that no step crosses the end of a year."""
        most = _STEP_CELLS // self.height.valid.size if self.daily else 12
        return next((months for months in (12, 6, 4, 3, 2) if months <= most), 1)

    def start(
        self, members: Sequence[Member], time: np.datetime64, nudging: Nudging | None
    ) -> Arrays:
        """Return a state with no anomalies: `ocean` and `air` (member, mode), and `seeds`.

        Parameters
        ----------
        members
            The members of the batch, whose seeds are kept in the state.
        time, nudging
            Unused, because every run starts from the climatology.
        """
        ocean, air = (np.zeros((len(members), len(c.patterns))) for c in (self.sst, self.height))
        return {"ocean": ocean, "air": air, "seeds": np.array([m.seed for m in members])}

    def step(self, state: Arrays, time: np.datetime64, nudging: Nudging | None) -> Step[Arrays]:
        """Advance by one step, and output monthly SST and monthly or daily Z500.

        Parameters
        ----------
        state
            The result of `start`, or the state after the previous step.
        time
            The start of the step's first month.
        nudging
            Restores each month's SST toward the target's monthly mean. None gives a free run.
        """
        months = time.astype("datetime64[M]") + np.arange(self._months_per_step)
        # The noise depends only on the member and the date, so a resumed run repeats it exactly.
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
                # Nudge on the grid, and keep in the state the part that the EOFs can represent.
                anomaly *= 1 - share
                anomaly += share * (nudging.target.mean(month) - sea.climatology[season])
                ocean = anomaly @ sea.projection
            np.add(anomaly, sea.climatology[season], out=ssts[:, position])
            coupling, memory = np.split(self.height.operator[season], [ocean.shape[1]])
            shocks = self.height.shocks(season, draws, int((month_of == month).sum()))
            for forcing in ocean @ coupling + shocks:
                airs.append(air := air @ memory + forcing)
        # Z500 leaves as coefficients of the 12 climatological maps and the EOFs: see `variables`.
        normals = day_weights(times) if self.daily else _SEASONS[months.astype(int) % 12]
        weights = np.dstack([np.tile(normals, (len(air), 1, 1)), np.stack(airs, axis=1)])
        output = {"sst": Samples(months, ssts), "z500": Samples(times, weights)}
        return Step(state | {"ocean": ocean, "air": air}, months[-1] + 1, lambda: output)

    def save(self, state: Arrays) -> Arrays:
        """Return the arrays of a checkpoint, which are the state itself.

        Parameters
        ----------
        state
            The state after a step. Later steps do not modify it.
        """
        return state

    def restore(self, arrays: Arrays) -> Arrays:
        """Return the state that a checkpoint holds.

        Parameters
        ----------
        arrays
            The result of `save`.
        """
        return arrays
