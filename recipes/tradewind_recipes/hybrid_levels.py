"""Interpolating geopotential height from a model's hybrid levels to a pressure level."""

from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from tradewind.climate import time_axis
from tradewind.errors import TradewindError

_SURFACE_PRESSURES = (30_000, 120_000)
"""The plausible range in Pa. It catches a surface pressure in hPa."""
_MAX_STEPS_AT_ONCE = 24
_CAM6_A = (
    *(0.00364346569, 0.00759481965, 0.0143566323, 0.02461222, 0.03592325, 0.0431937501),
    *(0.051677499, 0.0615204982, 0.0737509578, 0.0878212303, 0.103317127, 0.121547241),
    *(0.142994039, 0.16822508, 0.178230673, 0.170324326, 0.161022909, 0.150080286),
    *(0.13720686, 0.122061938, 0.104244713, 0.0849791542, 0.0665016957, 0.0501967892),
    *(0.0371886585, 0.0284319483, 0.0222089775, 0.0164073822, 0.0110745579, 0.00625495357),
    *(0.00198940909, 0),
)
_CAM6_B = (
    *(0,) * 14,
    *(0.0196774136, 0.0625042934, 0.112887908, 0.172161616, 0.241894044, 0.323930636),
    *(0.420442462, 0.524799541, 0.624887735, 0.713207692, 0.78366971, 0.831102818),
    *(0.864811271, 0.896237165, 0.925123841, 0.951230526, 0.974335998, 0.992556095),
)
"""`hyam` and `hybm` of CAM6's 32 levels from the top, as its history files give them."""


def coefficients(lev: xr.DataArray, *stores: xr.Dataset) -> xr.Dataset:
    """Return `hyam`, `hybm` and `P0` for some levels: a store's if they fit, or else CAM6's.

    Parameters
    ----------
    lev
        CAM's level axis, which is 1000 (`hyam` + `hybm`), in hPa.
    *stores
        Datasets that may hold the coefficients.

    Raises
    ------
    TradewindError
        If no coefficients add up to those levels.
    """
    cam6 = xr.Dataset({"hyam": ("lev", list(_CAM6_A)), "hybm": ("lev", list(_CAM6_B)), "P0": 1e5})
    for store in (*stores, cam6):
        if {"hyam", "hybm", "P0"} <= store.variables.keys() and store.hyam.shape == lev.shape:
            a, b, reference = (store[name].values for name in ("hyam", "hybm", "P0"))
            if reference > 0 and np.allclose(1000 * (a + b), lev.values, rtol=0, atol=1e-3):
                return xr.Dataset({"hyam": ("lev", a), "hybm": ("lev", b), "P0": reference})
    raise TradewindError(
        f"its {lev.size} levels are not CAM6's 32, and no store has `hyam`, `hybm` and `P0` for "
        "them. Add those to it, or use CAM's time series of Z500."
    )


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
        The result of `coefficients`. A level's pressure is `hyam * P0 + hybm * PS`.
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
    for dim in ("time", "lat", "lon"):
        ours, theirs = _labels(height[dim]), _labels(surface[dim])
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=1e-3):
            raise TradewindError(
                f"its axis '{dim}' differs from that of its surface pressure. "
                "Use stores that all come from the same experiment."
            )
    fixed, surface_factor = (levels.hyam * levels.P0).values, levels.hybm.values
    lazy = _OnLevel(height, surface.transpose("time", "lat", "lon"), fixed, surface_factor, target)
    variable = xr.Variable(lazy.surface.dims, indexing.LazilyIndexedArray(lazy), {"units": "m"})
    # The reader then fetches each of the store's chunks once.
    variable.encoding = {k: v for k, v in height.encoding.items() if k.endswith("chunks")}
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
        self._lock = Lock()
        self._surface_chunk = lru_cache(2)(lambda at, n: self.surface[at * n : (at + 1) * n].values)

    def _surface_at(self, steps: np.ndarray) -> np.ndarray:
        """Keep the pressure's last chunks, each of which serves many chunks of the height."""
        length = self.surface.encoding.get("preferred_chunks", {}).get("time", 1)
        length *= max(1, _MAX_STEPS_AT_ONCE // length)
        with self._lock:
            return np.stack(
                [self._surface_chunk(at // length, length)[at % length] for at in steps]
            )

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        """Read a few time steps at a time to bound memory, splitting at stored chunk boundaries."""
        wanted = np.arange(self.shape[0])[key[0]]
        steps = np.atleast_1d(wanted)
        length = self.height.encoding.get("preferred_chunks", {}).get("time", 1)
        length *= max(1, _MAX_STEPS_AT_ONCE // length)
        surface = self._surface_at(steps)
        if (surface < _SURFACE_PRESSURES[0]).any() or (surface > _SURFACE_PRESSURES[1]).any():
            raise TradewindError("its surface pressure is not in Pa, or is damaged. Replace it.")
        maps = np.empty(surface.shape, self.dtype)
        for rows in np.split(np.arange(steps.size), np.flatnonzero(np.diff(steps // length)) + 1):
            for row, column in zip(rows, self.height[steps[rows]].values, strict=True):
                pressure = np.multiply.outer(self.surface_factor, surface[row])
                pressure += self.fixed[:, None, None]
                maps[row] = interpolate(column, pressure, self.target)
        return maps[(slice(None) if wanted.ndim else 0, *key[1:])]
