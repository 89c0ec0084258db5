"""ENSO's nonlinearity: the curvature of its second principal component against its first."""

import numpy as np
import xarray as xr
from scipy import linalg, signal

from tradewind.climate.calendars import climatology, month_numbers
from tradewind.climate.grids import Grid
from tradewind.climate.land import is_atlantic, is_ocean
from tradewind.climate.regions import NINO34, Box
from tradewind.enso.boxes import BOXES

REGION = Box("tropical Pacific", -15, 15, 140, 280)


def nonlinearity(components: xr.DataArray) -> xr.DataArray:
    """Alpha in PC2 = alpha PC1^2 + beta PC1 + gamma. Strong eastern El Ninos make it negative."""
    first, second = components.transpose("pc", "month").values
    return xr.DataArray(np.polyfit(first, second, 2)[0], name="nonlinearity")


def principal_components(sst: xr.DataArray, detrend: bool = True) -> xr.DataArray:
    """The two leading components (pc, month) of tropical Pacific SST, with unit variance.

    `sst` is monthly, on any grid. PC1 is positive when Nino3.4 is warm, and PC2 when the central
    box is warmer than the eastern.
    """
    grid = Grid.of(sst)
    sst = sst.transpose("time", *grid.dims)
    used = REGION.contains(grid) & is_ocean(grid) & ~is_atlantic(*grid.points) & (grid.areas > 0)
    used &= sst.notnull().all("time").values
    anomaly = sst.values[:, used] - climatology(sst)[:, used][month_numbers(sst) % 12]
    if detrend:
        anomaly = signal.detrend(anomaly, axis=0)
    areas, months = grid.areas[used], len(anomaly)
    weighted = anomaly * np.sqrt(areas)
    _, vectors = linalg.eigh(weighted @ weighted.T, subset_by_index=(months - 2, months - 1))
    second, first = vectors.T * np.sqrt(months)
    nino34, central, eastern = (
        np.average(anomaly, axis=1, weights=areas * box.contains(grid)[used])
        for box in (NINO34, *BOXES)
    )
    first, second = first * np.sign(first @ nino34), second * np.sign(second @ (central - eastern))
    return xr.DataArray([first, second], {"pc": [1, 2], "month": np.arange(months)})
