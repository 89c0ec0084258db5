"""Checks that a field is a plausible geopotential height, usually that of 500 hPa (Z500).

These catch a wrong variable, level or unit. The checks differ in what they accept, because their
callers do: a study needs full heights without missing values, whereas the commands on a user's
files also take anomalies and missing values, and `tradewind blocking` takes any pressure level.
"""

import numpy as np
import xarray as xr

from tradewind.climate.quantities import metres_per_unit, standard_height
from tradewind.errors import TradewindError

Z500_CELL_LIMITS = (3500, 7000)
"""The lowest and highest plausible monthly Z500 of a single cell, in m."""
_Z500_MEAN_LIMITS = (4500, 6200)
_LARGEST_ANOMALY = 1500  # m, in any one cell


def select_z500(height: xr.DataArray) -> xr.DataArray:
    """Return the 500 hPa level of a field, after checking that a study can use it.

    Parameters
    ----------
    height
        Heights in m, by (time, lat, lon) and perhaps `level` in hPa. A field without a `units`
        attribute is taken to be in m.

    Raises
    ------
    TradewindError
        If it has other units or axes, a missing value, or a mean outside 4500 to 6200 m.
    """
    if "level" in height.dims and 500 in height.level:
        height = height.sel(level=500, drop=True)
    in_metres = "units" not in height.attrs or metres_per_unit(height) == 1
    # One missing value makes the mean NaN, which fails the test.
    if not (in_metres and height.dims == ("time", "lat", "lon") and _is_z500(height.values.mean())):
        raise TradewindError(
            "is not a complete 500 hPa height field. Use one in m, on a regular grid, without gaps."
        )
    return height


def require_z500_or_anomaly(height: xr.DataArray) -> None:
    """Check that the first time step of a field is Z500 or its anomaly, in m.

    Parameters
    ----------
    height
        Maps with time as the first axis, on any grid. Missing values are ignored.

    Raises
    ------
    TradewindError
        If its units are not m, or the size of its mean is neither under 500 m nor 4500 to 6200 m.
    """
    mean = abs(np.nanmean(height.values[0]))
    if metres_per_unit(height) != 1 or not (mean < 500 or _is_z500(mean)):
        raise TradewindError(
            f"'{height.name}' is not 500 hPa height or geopotential, nor an anomaly of either. "
            "Choose another file or variable, or correct its units."
        )


def scale_to_metres(sample: xr.DataArray, anomaly: bool, level: float) -> float:
    """Return the factor that converts a field to m, after checking it against the options given.

    Parameters
    ----------
    sample
        A time step of height or geopotential, by (time, lat, lon). A field without a `units`
        attribute is taken to be in m.
    anomaly
        Whether the user says that it holds anomalies.
    level
        The pressure that the user says it lies at, in hPa.

    Raises
    ------
    TradewindError
        If its units are not those of a height, if a supposed anomaly exceeds 1500 m, or if a full
        height is further from the standard atmosphere's than 20% plus 300 m.
    """
    name, scale = sample.name, metres_per_unit(sample) if "units" in sample.attrs else 1.0
    if scale is None or sample.ndim != 3:
        raise TradewindError(
            f"'{name}' is not a height or geopotential (units: '{sample.attrs.get('units')}'). "
            "Name another variable with --variable, or set its units to m or m2 s-2."
        )
    median, largest = float(sample.median()) * scale, float(abs(sample).max()) * scale
    if anomaly and largest > _LARGEST_ANOMALY:
        raise TradewindError(
            f"'{name}' reaches {largest:.0f} m, which is too large for an anomaly. "
            "Leave out --anomaly, or correct its units."
        )
    standard = standard_height(level)
    # A median near zero is an anomaly that was not declared. Removing its climatology is harmless.
    if not anomaly and abs(median) > 200 and abs(median - standard) > 0.2 * standard + 300:
        raise TradewindError(
            f"'{name}' is about {median:.0f} m, but {level:g} hPa lies near {standard:.0f} m. "
            "Correct its units, or give its pressure with --level."
        )
    return scale


def _is_z500(mean: float) -> bool:
    return _Z500_MEAN_LIMITS[0] < mean < _Z500_MEAN_LIMITS[1]
