"""Geopotential height at 500 hPa: ENSO's teleconnection, weather noise and prescribed blocks."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property

import numpy as np
import xarray as xr

from tradewind.synthetic.axes import SYNTHETIC, Grid, Years
from tradewind.synthetic.fields import year_by_year
from tradewind.synthetic.noise import Noise, red
from tradewind.synthetic.patterns import blob, scattered_blobs
from tradewind.synthetic.runs import Run

# Latitude, longitude, radius and metres per K of each centre of the teleconnection.
_CENTRES = ((45, 200, 13, -45.0), (57, 265, 11, 25.0), (30, 275, 10, -15.0), (15, 200, 12, 10.0))
_SEASON = np.array([1, 1, 0.8, 0.5, 0.3, 0.2, 0.2, 0.2, 0.3, 0.5, 0.8, 1])
_EDDIES = 128
_MONTHLY_NOISE, _DAILY_NOISE = 28.0, 25.0
_SPIN_UP_DAYS = 30
# At most one block begins in each slot, and it ends before the next slot opens.
_SLOT_DAYS, _SLOTS_PER_YEAR, _FIRST_SLOT_DAY = 20, 18, 14


def teleconnection(grid: Grid) -> np.ndarray:
    """Return the December-February response of Z500 to ENSO, in m per K of Nino3.4.

    Parameters
    ----------
    grid
        The cells to evaluate it on.
    """
    return np.sum([gain * blob(grid, lat, lon, size) for lat, lon, size, gain in _CENTRES], axis=0)


@dataclass(frozen=True)
class _Block:
    first_day: np.datetime64
    last_day: np.datetime64
    lat: float
    lon: float
    radius: float
    peak: float


@dataclass(frozen=True)
class Weather:
    """One realisation of the atmosphere over a run.

    Parameters
    ----------
    run
        The run whose Nino3.4 drives the teleconnection.
    grid
        The grid of the height fields.
    noise
        The random streams of the weather and the blocks.
    gain
        The factor on the true teleconnection.
    blocking_effect
        How strongly ENSO changes the blocks; see `World.blocking_effect`.
    """

    run: Run
    grid: Grid
    noise: Noise
    gain: float
    blocking_effect: float = 0.0

    def monthly(self, years: Years | None = None) -> xr.DataArray:
        """Return monthly `hgt` in m: a climatology, the teleconnection and coherent red noise.

        Parameters
        ----------
        years
            The first and last year, both included. The default is the whole run.
        """
        values, time = year_by_year(
            self.run, self.grid, years, lambda _, months: self._monthly_maps(months)
        )
        return self.grid.label(values, "hgt", "m", time=time)

    def daily(self, year: int) -> xr.DataArray:
        """Return one year of daily `hgt` in m.

        It is the monthly field interpolated between the middles of the months, plus noise with a
        memory of a few days, plus the blocks. Consecutive years join without a jump.

        Parameters
        ----------
        year
            A year of the Gregorian calendar. Days after the end of the run are left out.
        """
        months, _ = self.run.span((year, year))
        edges = (_new_year(year).astype("M8[M]") + np.arange(-1, 14)).astype("M8[D]")
        days = np.arange(edges[1], edges[13])
        middles = (edges[:-1].astype(float) + edges[1:].astype(float) - 1) / 2
        # Interpolate between 14 months: the year's own and one on each side.
        weights = [np.interp(days.astype(float), middles, unit) for unit in np.eye(14)]
        around = np.clip(np.arange(months.start - 1, months.start + 13), 0, None)
        maps = np.tensordot(np.transpose(weights), self._monthly_maps(around), 1)

        # Spinning up on the previous year's last days lets separately computed years join.
        white = np.concatenate([self._shocks(year - 1)[-_SPIN_UP_DAYS:], self._shocks(year)])
        maps += _DAILY_NOISE * np.tensordot(red(white, 2)[_SPIN_UP_DAYS:], self._eddies, 1)
        for block in self._blocks((year, year)):
            during = (days >= block.first_day) & (days <= block.last_day)
            maps[during] += block.peak * blob(self.grid, block.lat, block.lon, block.radius)

        kept = days < self._end
        return self.grid.label(maps[kept].astype("float32"), "hgt", "m", time=days[kept])

    def blocks(self, years: Years) -> xr.Dataset:
        """List the blocks that the daily heights contain, along the dimension `event`.

        Each is stationary from `first_day` to `last_day`, both included. It is a Gaussian of `peak`
        metres at `lat` and `lon`, with a standard deviation of `radius` degrees.

        Parameters
        ----------
        years
            The first and last year. A block is listed if any of its days falls within them.
        """
        self.run.span(years)  # raises if the run does not cover these years
        rows = [asdict(block) for block in self._blocks(years) if block.first_day < self._end]
        columns = {f.name: ("event", [row[f.name] for row in rows]) for f in fields(_Block)}
        return xr.Dataset(columns, attrs=SYNTHETIC)

    @property
    def _end(self) -> np.datetime64:
        return (_new_year(self.run.first_year).astype("M8[M]") + self.run.months).astype("M8[D]")

    @cached_property
    def _eddies(self) -> np.ndarray:
        """Noise patterns whose summed variance is 1 at the poles and small in the tropics."""
        blobs = scattered_blobs(self.grid, _EDDIES, 11)
        strength = 0.2 + 0.8 * np.sin(np.radians(self.grid.lat)) ** 2
        return blobs * strength / np.sqrt(np.sum(blobs**2, axis=0))

    @cached_property
    def _monthly_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients by month, and the maps that they multiply."""
        nino34 = self.run.series["nino34"]
        month = np.arange(len(nino34)) % 12
        sine = np.sin(np.radians(self.grid.lat))
        waves = 60 * (1 - sine**2) * sine**2 * np.cos(np.radians(2 * self.grid.lon))
        maps = [5880 - 700 * sine**2 + waves, -160 * sine * np.abs(sine), teleconnection(self.grid)]
        coefficients = [
            np.ones_like(nino34),
            np.cos(2 * np.pi * month / 12),
            self.gain * _SEASON[month] * nino34,
            _MONTHLY_NOISE * red(self.noise.child("monthly").monthly(len(month), _EDDIES), 1),
        ]
        return np.column_stack(coefficients), np.concatenate([maps, self._eddies])

    def _monthly_maps(self, months: slice | np.ndarray) -> np.ndarray:
        coefficients, maps = self._monthly_terms
        return np.tensordot(coefficients[months], maps, 1)

    def _shocks(self, year: int) -> np.ndarray:
        days = int((_new_year(year + 1) - _new_year(year)).astype(int))
        return self.noise.child("daily").of_year(year).standard_normal((days, _EDDIES))

    def _blocks(self, years: Years) -> list[_Block]:
        first, last = years
        drawn = [block for year in range(first - 1, last + 1) for block in self._draw_blocks(year)]
        start, stop = _new_year(first), _new_year(last + 1)
        return [block for block in drawn if block.last_day >= start and block.first_day < stop]

    def _nino34(self, year: int, day: int) -> float:
        month = 12 * (year - self.run.first_year) + 12 * day // 366
        return float(self.run.series["nino34"][max(month, 0)])

    def _draw_blocks(self, year: int) -> list[_Block]:
        draw = self.noise.child("blocks").of_year(year)
        blocks = []
        for slot in range(_SLOTS_PER_YEAR):
            day = _FIRST_SLOT_DAY + slot * _SLOT_DAYS
            enso = self.blocking_effect * self._nino34(year, day)
            # Blocks are most frequent in winter, and rarer during El Nino if that is switched on.
            if draw.random() > (0.55 + 0.3 * np.cos(2 * np.pi * day / 365)) * (1 - 0.25 * enso):
                continue
            duration = int(draw.integers(5, 16))
            first_day = _new_year(year) + day + int(draw.integers(_SLOT_DAYS - duration - 1))
            blocks.append(
                _Block(
                    first_day,
                    first_day + duration - 1,
                    lat=draw.uniform(52, 68),
                    lon=float(draw.choice([0, 190]) + draw.uniform(-25, 25) + 12 * enso) % 360,
                    radius=draw.uniform(8, 12),
                    peak=draw.uniform(350, 450),
                )
            )
        return blocks


def _new_year(year: int) -> np.datetime64:
    return np.datetime64(year - 1970, "Y").astype("M8[D]")
