"""The networks' input: the 30-year mean SST of the tropical Pacific, less a reference mean."""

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
"""The share of the basin that a record must hold. Coasts differ between sources."""


@cache
def basin() -> np.ndarray:
    """The one mask of all sources: the Pacific grid's ocean cells west of the Americas."""
    return is_ocean(PACIFIC) & ~is_atlantic(*PACIFIC.points)


def reference_mean(sst: xr.DataArray, reference: Years) -> xr.DataArray:
    """The mean over the reference period, which the monthly record must hold whole."""
    require_years(month_numbers(sst), reference, "the reference period")
    return annual_means(sst).sel(year=slice(*reference)).astype(float).mean("year", skipna=False)


def mean_state(sst: xr.DataArray, reference: xr.DataArray) -> xr.DataArray:
    """Each window's mean less `reference`, in K on the Pacific grid, and 0 outside the basin."""
    return on_basin(windows.running_mean(annual_means(sst)) - reference)


def on_basin(state: xr.DataArray) -> xr.DataArray:
    """Maps as the networks take them. A cell that they lack takes its nearest neighbour's value."""
    state = state.transpose(..., "lat", "lon")
    known = basin() & state.notnull().all(state.dims[:-2]).values
    if (share := known.sum() / basin().sum()) < COVERAGE:
        raise TradewindError(
            f"the record covers only {share:.0%} of the tropical Pacific. "
            "Give SST for 24.5S-24.5N, 120.5E-75.5W."
        )
    rows, columns = distance_transform_edt(~known, return_distances=False, return_indices=True)
    values = np.where(basin(), state.values[..., rows, columns], 0).astype(np.float32)
    return state.copy(data=values).rename("mean_state").drop_attrs(deep=False)
