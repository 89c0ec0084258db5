"""Monthly maps of a run's temperature and radiation."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from tradewind.synthetic import patterns
from tradewind.synthetic.axes import SYNTHETIC, Grid, Years, centred
from tradewind.synthetic.land import is_land
from tradewind.synthetic.runs import Run

_FREEZING = -1.8
_CELL_NOISE = 0.15
_SHORTWAVE_SHARE = 0.4
# Temperatures are rounded to multiples of 1/128 K, which makes the files compress well.
_STEPS_PER_KELVIN = 128
_FIRST_STATION_YEAR = 1880
_BASE_PERIOD = (1951, 1980)
# The fraction of the globe that has no stations, by year.
_UNOBSERVED = {1880: 0.35, 1920: 0.2, 1945: 0.12, 1950: 0.03, 1960: 0.01}


def sea_surface_temperature(
    run: Run, grid: Grid, spacing: float, years: Years | None = None
) -> xr.DataArray:
    """Return monthly `tos` in degC, which is NaN over land and never below freezing.

    Parameters
    ----------
    run
        The run to take the anomalies from.
    grid
        The cells to evaluate it on.
    spacing
        The grid's spacing in degrees, which sets the width of Central America.
    years
        The first and last year, both included. The default is the whole run.
    """
    normal = np.where(is_land(grid, spacing), np.nan, _climatology(grid))
    field = _temperature(run, grid, normal, "tos", "degC", years)
    np.maximum(field.values, _FREEZING, out=field.values)
    return field


def air_temperature(run: Run, grid: Grid, years: Years | None = None) -> xr.DataArray:
    """Return monthly `tas` in K. Apart from the noise in each cell, its anomalies equal SST's.

    Parameters
    ----------
    run
        The run to take the anomalies from.
    grid
        The cells to evaluate it on.
    years
        The first and last year, both included. The default is the whole run.
    """
    normal = 272.5 + _climatology(grid) - 25 * np.sin(np.radians(grid.lat)) ** 8
    return _temperature(run, grid, normal, "tas", "K", years)


def station_anomaly(run: Run, grid: Grid) -> xr.DataArray:
    """Return monthly air temperature anomalies from 1880, with the gaps of a station network.

    The anomalies are in K, relative to the climatology of 1951-1980. The gaps are NaN, and shrink
    from 35% of the globe in 1880 to 1% in 1960.

    Parameters
    ----------
    run
        The run to take the anomalies from.
    grid
        An evenly spaced global grid.
    """
    base = air_temperature(run, grid, _BASE_PERIOD).values
    normal = base.reshape(-1, 12, *grid.lat.shape).mean(axis=0, dtype=float)
    field = air_temperature(run, grid, (_FIRST_STATION_YEAR, run.years[1]))
    rank = _remoteness(grid)
    for month, values in enumerate(field.values):
        year = _FIRST_STATION_YEAR + month / 12
        share = np.interp(year, list(_UNOBSERVED), list(_UNOBSERVED.values()))
        values[:] = np.where(rank < share, np.nan, values - normal[month % 12])
    return field


def fluxes(
    run: Run, years: Years | None = None, *, forcing_only: bool = False, clear_sky: bool = False
) -> xr.Dataset:
    """Return monthly `rsdt`, `rsut` and `rlut` in W m-2, on a 30-degree grid.

    Only their global means change with time. The global mean of `rsdt - rsut - rlut` is the run's
    energy imbalance.

    Parameters
    ----------
    run
        The run to take the forcing and the response from.
    years
        The first and last year, both included. The default is the whole run.
    forcing_only
        Whether the net flux is exactly the forcing, without response or noise.
    clear_sky
        Whether to add `rsutcs` and `rlutcs`, which follow global temperature more than its pattern.
    """
    months, time = run.span(years)
    grid = centred(30)
    forcing = run.series["forcing"][months]
    response = run.series["forcing" if forcing_only else "imbalance"][months] - forcing
    # This contrast with latitude has a global mean of 0, so it leaves the energy budget alone.
    tropical = np.cos(np.radians(grid.lat))
    tropical -= np.sum(tropical * grid.area)
    means_and_contrasts = {
        "rsdt": (np.full_like(forcing, 340), 300),
        "rsut": (100 - _SHORTWAVE_SHARE * response, 10),
        "rlut": (240 - forcing - (1 - _SHORTWAVE_SHARE) * response, 100),
    }
    if clear_sky:
        warming = run.series["temperature"][months]
        means_and_contrasts["rsutcs"] = (53 - 0.5 * warming - 0.1 * response, 10)
        means_and_contrasts["rlutcs"] = (268 - forcing + 1.4 * warming - 0.2 * response, 100)
    variables = {}
    for name, (mean, contrast) in means_and_contrasts.items():
        values = np.add.outer(mean, contrast * tropical).astype("float32")
        variables[name] = grid.label(values, name, "W m-2", time=time)
    return xr.Dataset(variables, attrs=SYNTHETIC)


def year_by_year(
    run: Run, grid: Grid, years: Years | None, twelve_maps: Callable[[int, slice], np.ndarray]
) -> tuple[np.ndarray, xr.CFTimeIndex]:
    """Assemble a monthly field one year at a time.

    Each year is computed in full and on its own, so no value depends on the years requested.

    Parameters
    ----------
    run
        The run that provides the time axis.
    grid
        The grid of the maps.
    years
        The first and last year, or None for the whole run.
    twelve_maps
        Given a year and the slice of its months within the run, returns that year's maps.

    Returns
    -------
    values : numpy.ndarray
        The float32 maps, with time first.
    time : xarray.CFTimeIndex
        Their dates.
    """
    months, time = run.span(years)
    starts = range(months.start, months.stop, 12)
    values = np.empty((len(starts), 12, *grid.lat.shape), "float32")
    for maps, start in zip(values, starts, strict=True):
        maps[:] = twelve_maps(run.first_year + start // 12, slice(start, start + 12))
    return values.reshape(-1, *grid.lat.shape)[: len(time)], time


def _remoteness(grid: Grid) -> np.ndarray:
    """Return for each cell the fraction of the globe that is at least as hard to observe."""
    reach = patterns.scattered_blobs(grid, 12, 15).sum(axis=0) - ((grid.lat - 10) / 55) ** 2
    order = np.argsort(reach, axis=None, kind="stable")
    rank = np.empty(reach.size)
    rank[order] = np.cumsum(grid.area.ravel()[order])
    return rank.reshape(reach.shape)


def _climatology(grid: Grid) -> np.ndarray:
    """Return twelve maps in degC, with a warm pool, a cold tongue and a seasonal cycle."""
    lat = np.radians(grid.lat)
    annual = 29 * np.cos(lat) ** 2 - 1
    annual += 1.5 * patterns.blob(grid, 0, 150, 25) - 4 * patterns.blob(grid, -3, 265, 18)
    month = 2 * np.pi * np.arange(12) / 12
    summer = np.multiply.outer(np.cos(month - 7 * np.pi / 6), 3.5 * np.sin(2 * lat))
    spring = np.multiply.outer(np.cos(month - np.pi / 2), patterns.equatorial(grid, 255, 45))
    return annual + summer + spring


def _temperature(
    run: Run, grid: Grid, normal: np.ndarray, name: str, units: str, years: Years | None
) -> xr.DataArray:
    modes = patterns.modes(grid, run.patches)
    bias = np.tensordot(run.climate.bias, modes[: patterns.MODE_COUNT], 1)
    normal = (normal + bias).astype("float32")
    modes = modes.astype("float32")
    modes[np.abs(modes) < 1e-12] = 0  # Subnormal tails would slow the product many times over.
    noise = run.noise.child(name)

    def twelve_maps(year: int, months: slice) -> np.ndarray:
        maps = np.tensordot(run.coefficients[months].astype("float32"), modes, 1) + normal
        maps += 2 * _CELL_NOISE * (noise.of_year(year).random(maps.shape, "float32") - 0.5)
        return np.rint(maps * _STEPS_PER_KELVIN) / _STEPS_PER_KELVIN

    values, time = year_by_year(run, grid, years, twelve_maps)
    return grid.label(values, name, units, time=time)
