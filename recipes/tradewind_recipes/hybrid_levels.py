"""Interpolating geopotential height from a model's hybrid levels to a pressure level."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from tradewind.climate import time_axis
from tradewind.errors import TradewindError

_SURFACE_PRESSURES = (30_000, 120_000)
"""The plausible range in Pa. It catches a surface pressure in hPa."""
_MAX_STEPS_AT_ONCE = 24


def interpolate(height: np.ndarray, pressure: np.ndarray, target: float) -> np.ndarray:
    """Interpolate height to one pressure, linearly in the logarithm of pressure.

    Between the levels 0 and 1 that enclose the target p, z = z0 + (z1 - z0) ln(p / p0) / ln(p1 /
    p0), which is exact in an isothermal layer.

    Parameters
    ----------
    height
        Heights of shape (level, ...).
    pressure
        Pressures of the same shape, increasing along the first axis.
    target
        The pressure to interpolate to, in the same units.

    Returns
    -------
    numpy.ndarray
        Heights without the level axis. Nothing is extrapolated, so they are NaN below ground.
    """
    # Clipping keeps both indices valid. Such columns get a fraction outside 0 to 1, and so NaN.
    above = np.clip((pressure < target).sum(axis=0) - 1, 0, len(pressure) - 2)
    pair = np.stack([above, above + 1])
    (z0, z1), (p0, p1) = (np.take_along_axis(values, pair, 0) for values in (height, pressure))
    fraction = np.log(target / p0) / np.log(p1 / p0)
    return np.where((fraction >= 0) & (fraction <= 1), z0 + fraction * (z1 - z0), np.nan)


def height_at(
    height: xr.DataArray, surface: xr.DataArray, levels: xr.Dataset, target: float
) -> xr.DataArray:
    """Return CAM's geopotential height on a pressure level, as a lazy array.

    Parameters
    ----------
    height
        `Z3` in m, with the dimensions time, lev, lat and lon.
    surface
        `PS` in Pa, with the dimensions time, lat and lon.
    levels
        `hyam`, `hybm` and `P0`. A level's pressure is `hyam * P0 + hybm * PS`.
    target
        The pressure level in Pa.

    Returns
    -------
    xarray.DataArray
        Height in m, with the dimensions (time, lat, lon).

    Raises
    ------
    TradewindError
        If the axes of the inputs differ.
    """
    height = height.transpose("time", "lev", "lat", "lon")
    for dim, other in (("time", surface), ("lat", surface), ("lon", surface), ("lev", levels)):
        ours, theirs = _labels(height[dim]), _labels(other[dim])
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=1e-3):
            raise TradewindError(
                f"its axis '{dim}' differs from that of its surface pressure or its grid. "
                "Use stores that all come from the same experiment."
            )
    fixed, surface_factor = (levels.hyam * levels.P0).values, levels.hybm.values
    lazy = _OnLevel(height, surface.transpose("time", "lat", "lon"), fixed, surface_factor, target)
    variable = xr.Variable(lazy.surface.dims, indexing.LazilyIndexedArray(lazy), {"units": "m"})
    return xr.DataArray(variable, {dim: height[dim].variable for dim in variable.dims})


def _labels(axis: xr.DataArray) -> np.ndarray:
    if axis.name != "time":
        return axis.values
    dates = time_axis.decode(axis)
    return np.c_[dates.months, dates.seconds]


@dataclass
class _OnLevel(BackendArray):
    """An xarray backend array that interpolates only the time steps that are read."""

    height: xr.DataArray
    surface: xr.DataArray
    fixed: np.ndarray
    surface_factor: np.ndarray
    """A level's pressure is `fixed + surface_factor * surface`."""
    target: float

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.surface.shape, np.dtype("float32")

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        """Read a few time steps at a time to bound memory, splitting at stored chunk boundaries."""
        wanted = np.arange(self.shape[0])[key[0]]
        steps = np.atleast_1d(wanted)
        length = self.height.encoding.get("preferred_chunks", {}).get("time", 1)
        length *= max(1, _MAX_STEPS_AT_ONCE // length)
        surface = self.surface[steps].values
        if (surface < _SURFACE_PRESSURES[0]).any() or (surface > _SURFACE_PRESSURES[1]).any():
            raise TradewindError("its surface pressure is not in Pa, or is damaged. Replace it.")
        maps = np.empty(surface.shape, self.dtype)
        for rows in np.split(np.arange(steps.size), np.flatnonzero(np.diff(steps // length)) + 1):
            for row, column in zip(rows, self.height[steps[rows]].values, strict=True):
                pressure = np.multiply.outer(self.surface_factor, surface[row])
                pressure += self.fixed[:, None, None]
                maps[row] = interpolate(column, pressure, self.target)
        return maps[(slice(None) if wanted.ndim else 0, *key[1:])]
