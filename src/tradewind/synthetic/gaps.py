"""A temperature record as a sparse network of stations would give it."""

import numpy as np
import xarray as xr

from tradewind.synthetic import fields
from tradewind.synthetic.axes import Grid
from tradewind.synthetic.patterns import scattered_blobs
from tradewind.synthetic.runs import Run

_FIRST_YEAR = 1880
_BASE_PERIOD = (1951, 1980)
# Year: share of the globe that is not observed.
_UNOBSERVED = {1880: 0.35, 1920: 0.2, 1945: 0.12, 1950: 0.03, 1960: 0.01}


def station_anomaly(run: Run, grid: Grid) -> xr.DataArray:
    """Monthly air temperature from 1880, less its 1951-1980 climatology, with NaN in the gaps."""
    base = fields.air_temperature(run, grid, _BASE_PERIOD).values
    normal = base.reshape(-1, 12, *grid.lat.shape).mean(axis=0, dtype=float)
    field = fields.air_temperature(run, grid, (_FIRST_YEAR, run.years[1]))
    rank = _remoteness(grid)
    for month, values in enumerate(field.values):
        share = np.interp(_FIRST_YEAR + month / 12, list(_UNOBSERVED), list(_UNOBSERVED.values()))
        values[:] = np.where(rank < share, np.nan, values - normal[month % 12])
    return field


def _remoteness(grid: Grid) -> np.ndarray:
    """For each cell, the share of the globe that is at least as hard to observe."""
    reach = scattered_blobs(grid, 12, 15).sum(axis=0) - ((grid.lat - 10) / 55) ** 2
    order = np.argsort(reach, axis=None, kind="stable")
    rank = np.empty(reach.size)
    rank[order] = np.cumsum(grid.area.ravel()[order])
    return rank.reshape(reach.shape)
