"""The networks' input: a window's mean SST of the tropical Pacific, minus a reference mean."""

from functools import cache

import numpy as np
import xarray as xr
from scipy.ndimage import distance_transform_edt

from tradewind.climate import windows
from tradewind.climate.calendars import Years, annual_means, month_numbers, require_years
from tradewind.climate.grids import PACIFIC
from tradewind.climate.land import is_atlantic, is_ocean
from tradewind.errors import TradewindError

COVERAGE = 0.9
"""The share of the basin that a record must hold. It is below 1 because coastlines differ."""


@cache
def basin() -> np.ndarray:
    """Return the mask (lat, lon) of the Pacific grid's ocean cells west of the Americas.

    All sources share this mask, so that a network sees the same coastline in each.
    """
    return is_ocean(PACIFIC) & ~is_atlantic(*PACIFIC.points)


def reference_mean(sst: xr.DataArray, reference: Years) -> xr.DataArray:
    """Average SST over the reference period.

    Parameters
    ----------
    sst
        Monthly SST (time, lat, lon).
    reference
        The first and last year of the period.

    Returns
    -------
    One map (lat, lon) in the units of `sst`. A cell with a gap in the period is missing.

    Raises
    ------
    TradewindError
        If the record lacks a month of the period.
    """
    require_years(month_numbers(sst), reference, "the reference period")
    return annual_means(sst).sel(year=slice(*reference)).astype(float).mean("year", skipna=False)


def mean_state(
    sst: xr.DataArray, reference: xr.DataArray, window: int = windows.LENGTH
) -> xr.DataArray:
    """Compute the mean SST of each window, minus the reference mean.

    Parameters
    ----------
    sst
        Monthly SST (time, lat, lon) on the Pacific grid, in degC.
    reference
        The result of `reference_mean`.
    window
        The years in a window.

    Returns
    -------
    Maps (year, lat, lon) in K, as `on_basin` gives them. `year` is the window's last.
    """
    return on_basin(windows.running_mean(annual_means(sst), window) - reference)


def on_basin(state: xr.DataArray) -> xr.DataArray:
    """Prepare maps for the networks: fill the gaps in the basin, and set other cells to zero.

    A cell that is missing in any map takes its nearest neighbour's value in all of them.

    Parameters
    ----------
    state
        Maps (..., lat, lon) of warming on the Pacific grid, in K.

    Returns
    -------
    The maps as float32, named `mean_state`, with no missing value.

    Raises
    ------
    TradewindError
        If the maps cover less than `COVERAGE` of the basin.
    """
    state = state.transpose(..., "lat", "lon")
    known = basin() & state.notnull().all(state.dims[:-2]).values
    if (share := known.sum() / basin().sum()) < COVERAGE:
        raise TradewindError(
            f"the record covers only {share:.0%} of the tropical Pacific. "
            "Give SST for 24.5S-24.5N, 120.5E-75.5W."
        )
    # The index of the nearest cell with data, which for such a cell is its own.
    rows, columns = distance_transform_edt(~known, return_distances=False, return_indices=True)
    values = np.where(basin(), state.values[..., rows, columns], 0).astype(np.float32)
    return state.copy(data=values).rename("mean_state").drop_attrs(deep=False)
