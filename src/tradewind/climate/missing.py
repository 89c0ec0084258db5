"""Finding the missing values that a file does not declare with `_FillValue`.

Each function masks in place. All but one judge each time step alone, so that the result does not
depend on how a record is split into blocks.
"""

from collections.abc import Callable

import numpy as np
import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean

_DIGITS = [*("9" * n for n in range(2, 9)), "888", "8888", "88888", "777", "7777", "32767", "32768"]
_SIZES = [int(digits) * 10.0**power for digits in _DIGITS for power in range(-5, 1)]
_CODES = np.array(
    [sign * size for size in _SIZES if size > 9 for sign in (-1, 1)]
    + [sign * 10.0**power for power in range(3, 15) for sign in (-1, 1)]
    + [-273.15, 65_535, -(2**31), 0]
)
"""Numbers such as -99.9, 9999 and -1000, which files use for "no value"."""
_NEAR_ZERO = 0.02
"""In degC. It allows for packing, and for land at 273.16 K."""


def extremes(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest value of each step, or NaN for an empty one.

    Parameters
    ----------
    steps
        Shape (time, cell).
    """
    return np.fmin.reduce(steps, axis=1), np.fmax.reduce(steps, axis=1)


def valid_range(field: xr.DataArray) -> tuple[float, float]:
    """Return the range that a variable declares valid, unpacked. It is infinite if there is none.

    Parameters
    ----------
    field
        A variable of a file, with the encoding that xarray gave it.
    """
    attrs, encoding = field.attrs, field.encoding
    stated = attrs.get(
        "valid_range", [attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)]
    )
    try:
        low, high = np.array(
            stated.replace(",", " ").split() if isinstance(stated, str) else stated, float
        )
    except ValueError:  # text that holds no two numbers declares nothing
        return -np.inf, np.inf
    scale, offset = float(encoding.get("scale_factor", 1)), float(encoding.get("add_offset", 0))
    # CF gives the range of packed data in the packed type. NOAA gives it unpacked, as floats.
    given = [attrs[key] for key in ("valid_range", "valid_min", "valid_max") if key in attrs]
    if given and all(np.asarray(limit).dtype.kind in "iu" for limit in given):
        if encoding.get("_Unsigned") and high < 0:
            high += 2 ** (8 * np.dtype(encoding["dtype"]).itemsize)
        low, high = sorted((low * scale + offset, high * scale + offset))
    if not low < high:
        return -np.inf, np.inf
    # The limits are valid themselves, also after packing or single precision has rounded them.
    slack = abs(scale) / 2 if "scale_factor" in encoding and scale != 1 else 0
    return low - slack - 1e-6 * abs(low), high + slack + 1e-6 * abs(high)


def mask_invalid(step: np.ndarray, low: float, high: float, may_be_anomaly: bool) -> bool:
    """Mask the values outside a declared range, unless that range no longer describes the data.

    Attributes outlive a change of units, and the subtraction of a climatology.

    Parameters
    ----------
    step
        The values of one time step.
    low, high
        The result of `valid_range`.
    may_be_anomaly
        Whether values around zero are anomalies, as they are for temperature but not for rain.

    Returns
    -------
    bool
        Whether anything was masked.
    """
    outside = (step < low) | (step > high)
    inside = step[(step >= low) & (step <= high)]
    if not inside.size:
        return False
    if outside.sum() > inside.size / 4 and np.unique(step[outside]).size > 8:
        return False
    if may_be_anomaly and low > -high / 2 and (size := abs(inside).max()) < min(high / 3, 15):
        outside &= abs(step) > 2 * max(size, -low if np.isfinite(low) else 0)
    step[outside] = np.nan
    return bool(outside.any())


def is_code(values: np.ndarray) -> np.ndarray:
    """Return a mask of the values that look like a code for "missing". Zero is among them.

    Parameters
    ----------
    values
        1-D.
    """
    return (abs(values[:, None] - _CODES) <= 3e-7 * abs(_CODES)).any(axis=1)


def mask_codes(
    step: np.ndarray, gap: Callable[[float, float, float], float], any_value: float = np.inf
) -> bool:
    """Mask a step's lowest or highest value if it looks like a code and lies far from all others.

    Parameters
    ----------
    step
        The values of one time step.
    gap
        Takes a code and the lowest and highest of the other values. Returns how far from those it
        must lie.
    any_value
        How far below them any value counts as a code, if that also exceeds their own range.

    Returns
    -------
    bool
        Whether anything was masked.
    """
    ends = np.concatenate(extremes(step[None]))
    for code, is_known in zip(ends, is_code(ends), strict=True):
        is_it = step == code
        low, high = (end[0] for end in extremes(np.where(is_it, np.nan, step)[None]))
        if not is_known:
            is_missing = low - code > max(any_value, high - low) and code < 0
        elif np.isnan(low):  # a series, or a map that holds nothing else
            is_missing = code <= -99 and gap(code, 0, 0) < -code
        else:
            is_missing = max(low - code, code - high) > gap(code, low, high)
            # A code such as -9.99 is also a possible value, so a lone one is kept.
            is_missing &= abs(code) > 30 or not code or is_it.sum() > 1
        if is_missing:
            step[is_it] = np.nan
            mask_codes(step, gap, any_value)  # the file may have a second code
            return True
    return False


def has_zeros_on_land(step: np.ndarray, grid: Grid) -> bool:
    """Tell whether a map of temperature is zero over most land, which may stand for "missing".

    Parameters
    ----------
    step
        The values of one time step in degC, with the grid's axes last.
    grid
        Its grid.
    """
    zero = abs(step) < _NEAR_ZERO
    if np.count_nonzero(zero) <= 0.002 * step.size:
        return False
    on_land = zero[np.broadcast_to(~is_ocean(grid), zero.shape)]
    return bool(on_land.size and on_land.mean() > 0.5)


def zero_land(samples: np.ndarray, grid: Grid) -> np.ndarray | None:
    """Return the cells in which an ocean field holds 0 degC for land, or None if it does not.

    Parameters
    ----------
    samples
        Some time steps in degC, with the grid's axes last.
    grid
        Their grid.
    """
    zero = (abs(samples[0]) < _NEAR_ZERO) & (samples == samples[0]).all(axis=0)
    if not zero.any():
        return None
    land = np.broadcast_to(~is_ocean(grid), zero.shape)
    # Anomalies may be zero in a whole region, as under a mask, so the zeros must follow the coast.
    elsewhere = zero[~land & ~np.isnan(samples[0])]
    if land.any() and zero[land].mean() > 0.5 and elsewhere.size and elsewhere.mean() < 0.5:
        return zero
    return None


def mask_tropical_zeros(sst: np.ndarray, grid: Grid) -> bool:
    """Mask exact zeros within 30 degrees of the equator, in the maps of absolute SST.

    Parameters
    ----------
    sst
        In degC, with time first and the grid's axes last.
    grid
        Its grid.

    Returns
    -------
    bool
        Whether anything was masked.
    """
    if not (zero := sst == 0).any():
        return False
    zero &= abs(grid.points[0]) < 30
    zero[~(extremes(sst.reshape(len(sst), -1))[1] > 20)] = False
    sst[zero] = np.nan
    return bool(zero.any())
