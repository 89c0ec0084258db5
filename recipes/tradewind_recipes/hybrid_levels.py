"""Height on a pressure level, from a model's hybrid levels."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from tradewind.climate import time_axis
from tradewind.errors import TradewindError

_SURFACE_PRESSURES = (30_000, 120_000)
_MAX_STEPS_AT_ONCE = 24


def interpolate(height: np.ndarray, pressure: np.ndarray, target: float) -> np.ndarray:
    """Linear in the logarithm of pressure, along the first axis, on which pressure rises.

    It is exact in an isothermal layer. Nothing is extrapolated: below ground it is NaN.
    """
    above = np.clip((pressure < target).sum(axis=0) - 1, 0, len(pressure) - 2)
    pair = np.stack([above, above + 1])
    (z0, z1), (p0, p1) = (np.take_along_axis(values, pair, 0) for values in (height, pressure))
    fraction = np.log(target / p0) / np.log(p1 / p0)
    return np.where((fraction >= 0) & (fraction <= 1), z0 + fraction * (z1 - z0), np.nan)


def height_at(
    height: xr.DataArray, surface: xr.DataArray, levels: xr.Dataset, target: float
) -> xr.DataArray:
    """CAM's `Z3` at `target` Pa, given `PS`, and `hyam`, `hybm` and `P0`. It stays lazy."""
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
    height: xr.DataArray
    surface: xr.DataArray
    fixed: np.ndarray
    surface_factor: np.ndarray
    """A level's pressure is `fixed + following * surface`."""
    target: float

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.surface.shape, np.dtype("float32")

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        """A few steps at a time, split where the stored chunks are, to bound the memory."""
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
