"""Daily SST at 0.25 degrees under moving clouds, against fixed ones. It must stay above 1/3."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from benchmarks import ocean_case
from benchmarks.timing import Row, side_by_side
from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.climate.reader import read

_GRID = Grid(np.arange(720) / 4 - 89.875, np.arange(1440) / 4 + 0.125)


def _write(path: Path, days: int, blur: float, moving: bool) -> Path:
    """Clouds cover 30% of the sea. `blur` is their size in cells."""
    random, sea = np.random.default_rng(0), is_ocean(_GRID)
    values = random.random((days, *_GRID.shape), np.float32)
    values += 28 * np.cos(np.radians(_GRID.points[0])) ** 2
    for day in range(days):
        if moving or not day:
            clouds = gaussian_filter(random.random(_GRID.shape, np.float32), blur)
            hidden = ~sea | (clouds < np.quantile(clouds[::5, ::5], 0.3))
        values[day, hidden] = np.nan
    coords = {"time": xr.date_range("2020-01-01", periods=days)} | _GRID.coords
    field = xr.DataArray(values, coords, ("time", "lat", "lon"), "sst", {"units": "degC"})
    packing = {"zlib": True, "complevel": 1, "chunksizes": (1, *_GRID.shape)}
    field.to_netcdf(path, encoding={"sst": packing})
    return path


def _convert(path: Path) -> None:
    ocean_case.forget_weights()
    read(path, grid="pacific")


def run() -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for days, blur, clouds in ((6, 4, "clouds"), (6, 0, "specks"), (40, 4, "clouds")):
            moving, fixed = (
                partial(_convert, _write(Path(folder, f"{moves}.nc"), days, blur, moves))
                for moves in (True, False)
            )
            name = f"moving-{clouds}-{days}-days"
            rows.append(side_by_side(name, moving, "the same under a fixed mask", fixed, repeats=1))
    return rows
