"""Synthetic SST on a 1-degree curvilinear grid, as an ocean model writes it."""

from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.climate import grids, weights
from tradewind.climate.calendars import month_starts
from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean


def sst(first_year: int, years: int) -> xr.DataArray:
    """300 x 360 cells with the Earth's land, and noise that does not compress."""
    row, column = np.meshgrid(np.linspace(-78, 88, 300), np.arange(360) + 0.3, indexing="ij")
    lat = row + 1.5 * np.sin(np.radians(column))
    lon = (column + 4 * np.sin(np.radians(2 * row))) % 360
    normal = np.where(is_ocean(Grid(lat, lon)), 28 * np.cos(np.radians(lat)) ** 2, np.nan)
    values = np.random.default_rng(first_year).random((12 * years, *lat.shape), np.float32)
    values += normal.astype(np.float32)
    time = month_starts(12 * first_year + np.arange(12 * years))
    coords = {"time": time} | Grid(lat, lon).coords
    return xr.DataArray(values, coords, ("time", "y", "x"), "tos", {"units": "degC"})


def forget_weights() -> None:
    """Empty the caches, so that each timed call works out its own geometry and weights."""
    for cached in (*vars(weights).values(), *vars(grids).values()):
        if hasattr(cached, "cache_clear"):
            cached.cache_clear()


def write(folder: Path, years: int, per_file: int = 55) -> list[Path]:
    """Files from 1850, compressed as CMOR does: deflate level 1, shuffled, a month a chunk."""
    paths = []
    packing = {"zlib": True, "complevel": 1, "chunksizes": (1, 300, 360), "_FillValue": 1e20}
    for first in range(1850, 1850 + years, per_file):
        paths.append(folder / f"tos_{first}.nc")
        field = sst(first, min(per_file, 1850 + years - first))
        field.assign_attrs(synthetic="true").to_netcdf(paths[-1], encoding={"tos": packing})
    return paths
