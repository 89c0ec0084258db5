"""Reducing ocean fields on any grid and levels to the maps that the Bjerknes index needs."""

import re
from collections.abc import Iterable

import numpy as np
import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.climate.regridding import regrid
from tradewind.errors import TradewindError

MIXED_LAYER, SUBSURFACE = 50.0, 75.0
"""The depth of the mixed layer, and of the water that upwells into it, in metres."""
METRES_PER_DEGREE = 6.371e6 * np.pi / 180
GRID = Grid(np.arange(14) - 6.5, np.arange(160) + 120.5)

_SPEED = dict.fromkeys(("ms-1", "m/s", "m/sec", "meter/sec"), 1.0) | dict.fromkeys(
    ("cms-1", "cm/s", "cm/sec", "centimeter/s"), 0.01
)
_UNITS = {
    "temperature": {"degc": 1.0},
    "u": _SPEED,
    "v": _SPEED,
    "w": _SPEED,
    "stress": dict.fromkeys(("pa", "nm-2", "n/m2"), 1.0),
    "heating": {"wm-2": 1.0},
}
"""For each role, the factor to SI of each accepted unit, without spaces or exponent signs."""
_DIRECTIONS = {
    "stress": ((170, 250), -0.003, "the trade winds blow westward"),
    "heating": ((210, 270), 5.0, "the cold tongue takes up heat"),
}
"""For each flux, a band of longitude; the weakest believable mean there, with its sign; and why.

Real means are ten times these, in Pa and W m-2.
"""


def upper_ocean(
    fields: Iterable[tuple[str, xr.DataArray]], isotherm: float | None = 20
) -> xr.Dataset:
    """Reduce ocean fields to monthly maps on one regular grid, in SI units.

    Parameters
    ----------
    fields
        Monthly fields from the reader, each with its role: `temperature`, eastward `u`, northward
        `v` and upward `w` by depth; eastward wind `stress`; and net `heating` of the ocean. They
        are taken one at a time, so a generator keeps memory low. Without `w`, it is derived from
        the divergence of `u` and `v`.
    isotherm
        The temperature in degC whose depth is taken as that of the thermocline. None leaves
        `thermocline` out, as the coupling does not need it.

    Returns
    -------
    Maps (time, lat, lon) on `GRID`, one for each role. `temperature` (degC), `u` and `v` are means
    over the mixed layer, and `w` is at its base. Temperature also gives `subsurface` (degC at 75 m)
    and two depths in m: `thermocline`, that of the isotherm, and `steepest`, that of the maximum
    vertical gradient. Stress is positive eastward and heating downward, whatever the input's sign.

    Raises
    ------
    TradewindError
        If a field's units are unknown, its levels do not span the depths that are needed, or the
        sign of a flux cannot be told.
    """
    maps = {}
    for role, field in fields:
        units = re.sub(r"[\s*^.]", "", field.attrs.get("units", "").lower())
        if units not in _UNITS[role]:
            raise TradewindError(
                f"'{field.name}' has units '{field.attrs.get('units', '')}'. Give it in SI units."
            )
        for name, reduced in _reduce(role, field, isotherm).items():
            maps[name] = regrid(reduced.drop_attrs(deep=False), GRID) * _UNITS[role][units]
        if role in _DIRECTIONS:
            maps[role] *= _sign(maps[role], role, str(field.name))
    ocean = xr.Dataset(dict(zip(maps, xr.align(*maps.values(), join="exact"), strict=True)))
    if "w" not in ocean and "u" in ocean and "v" in ocean:
        # By continuity, upwelling at the base of the mixed layer balances the divergence in it.
        cosine = np.cos(np.radians(ocean.lat))
        divergence = ocean.u.differentiate("lon") + (ocean.v * cosine).differentiate("lat")
        ocean["w"] = MIXED_LAYER * divergence / (METRES_PER_DEGREE * cosine)
    return ocean


def _sign(flux: xr.DataArray, role: str, name: str) -> int:
    """Return -1 if a flux is counted upward, as some models and reanalyses do, and otherwise 1."""
    longitudes, weakest, reason = _DIRECTIONS[role]
    mean = float(flux.sel(lat=slice(-5, 5), lon=slice(*longitudes)).mean())
    if abs(mean) < abs(weakest):
        raise TradewindError(
            f"'{name}' averages {mean:.2g} on the equator, where {reason}, so its sign cannot be "
            "checked. Give the full flux, not its anomalies."
        )
    return -1 if mean * weakest < 0 else 1


def _reduce(role: str, field: xr.DataArray, isotherm: float | None) -> dict[str, xr.DataArray]:
    if role in ("stress", "heating"):
        return {role: field}
    needed = SUBSURFACE if role == "temperature" else MIXED_LAYER
    if (
        "depth" not in field.dims
        or not field.depth[0] < MIXED_LAYER / 2 < needed <= field.depth[-1]
    ):
        raise TradewindError(
            f"'{field.name}' does not reach from the surface to {needed:g} m. Give all its levels."
        )
    if role == "w":
        return {role: _mean_at(field, np.array([MIXED_LAYER]))}
    maps = {role: _mean_at(field, np.arange(0.5, MIXED_LAYER))}
    if role == "temperature":
        maps["subsurface"] = _mean_at(field, np.array([SUBSURFACE]))
        maps["steepest"] = _steepest(field)
        if isotherm is not None:
            maps["thermocline"] = _depth_of(field, isotherm)
    return maps


def _mean_at(field: xr.DataArray, depths: np.ndarray) -> xr.DataArray:
    """Average over `depths` a profile that is linear between levels and constant above them."""
    levels = field.depth.values
    # Interpolation is linear in the values, so the mean is a fixed weighted sum of the levels.
    shares = np.array([np.interp(depths, levels, unit).mean() for unit in np.eye(levels.size)])
    # Levels without weight are dropped, or the sea floor below them would make the sum missing.
    used = np.flatnonzero(shares)
    weights = xr.DataArray(shares[used].astype(np.float32), dims="depth")
    return xr.dot(field.isel(depth=used), weights, dim="depth").rename("layer")


def _depth_of(field: xr.DataArray, isotherm: float) -> xr.DataArray:
    """Find the depth at which a profile first crosses the isotherm, from above.

    It is the top level's depth if that level is already colder, and missing if no level is.
    """
    values, levels = field.transpose("depth", ...).values, field.depth.values
    colder = values < isotherm
    below = colder.argmax(axis=0)
    above = (below - 1).clip(0)
    warm, cold = (np.take_along_axis(values, level[None], 0)[0] for level in (above, below))
    share = (warm - isotherm) / np.where(below > 0, warm - cold, 1)
    depth = levels[above] + share * (levels[below] - levels[above])
    surface = field.isel(depth=0, drop=True).rename("layer")
    return surface.copy(data=np.where(colder.any(axis=0), depth, np.nan))


def _steepest(field: xr.DataArray) -> xr.DataArray:
    """Find the depth at which temperature falls fastest, which uniform warming does not move.

    It is the vertex of a parabola through the gradients of the steepest layer and its neighbours,
    or the middle of that layer if it lacks one.
    """
    values, levels = field.transpose("depth", ...).values, field.depth.values
    fall = -(np.diff(values, axis=0).T / np.diff(levels).astype(values.dtype)).T
    middles = (levels[1:] + levels[:-1]) / 2
    peak = np.where(np.isnan(fall), -np.inf, fall).argmax(axis=0)
    layers = np.stack([peak - 1, peak, peak + 1]).clip(0, middles.size - 1)
    depths, falls = middles[layers], np.take_along_axis(fall, layers, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The parabola's slope is linear in depth, and is zero at the vertex.
        above, below = np.diff(falls, axis=0) / np.diff(depths, axis=0)
        vertex = (depths[0] + depths[1] + (depths[2] - depths[0]) * above / (above - below)) / 2
    depth = np.where(np.isfinite(vertex), vertex, depths[1])
    # Over a shelf the steepest layer may be missing altogether.
    reaches = ~np.isnan(values[np.searchsorted(levels, SUBSURFACE)])
    surface = field.isel(depth=0, drop=True).rename("layer")
    return surface.copy(data=np.where(reaches, depth, np.nan))
