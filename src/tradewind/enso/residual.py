"""The mark that ENSO itself leaves in the mean state, and its removal.

El Nino is stronger than La Nina and lies further east, so the two do not cancel. Decades of strong
ENSO therefore have a warm east and a cool centre (Sun and Yu 2009; Choi, An and Yeh 2012). A
network can read the amplitude from this residual even if the mean state has no effect on ENSO.
"""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate.calendars import month_numbers

BLOCK = 5
"""Years in one block: enough for an El Nino and the La Nina that follows it."""


def residual_pattern(annual: xr.DataArray, index: xr.DataArray) -> xr.DataArray:
    """Estimate how much the mean SST changes with the variance of ENSO in the same years.

    Parameters
    ----------
    annual
        Annual mean SST (year, ...) in K or degC, for at least 15 consecutive years.
    index
        The monthly ENSO index (time) of the same record, in K or degC.

    Returns
    -------
    The slope (...) in K of SST per K^2 of variance.

    Notes
    -----
    Both are averaged over running 5-year blocks. The regression uses second differences between
    neighbouring blocks, x(t - 5) - 2 x(t) + x(t + 5). These hold the residual, which comes and goes
    with each event, but almost nothing of the warming or of a slow effect of the mean state on
    ENSO. A regression on the blocks themselves would remove part of that effect too.
    """
    annual = annual.transpose("year", ...)
    months = index.values[np.isin(month_numbers(index) // 12, annual.year)].reshape(-1, 12)
    anomaly = months - months.mean(axis=0, dtype=float)
    # A cubic follows the warming, which would otherwise count as variance.
    warming = np.polynomial.Polynomial.fit(annual.year.values, anomaly.mean(axis=1), 3)
    variance = _curvature(np.square(anomaly - warming(annual.year.values)[:, None]).mean(axis=1))
    slope = np.tensordot(variance, _curvature(annual.values), 1) / (variance @ variance)
    return annual.isel(year=0, drop=True).copy(data=slope).drop_attrs(deep=False)


def without_residual(pairs: xr.Dataset, pattern: xr.DataArray) -> xr.DataArray:
    r"""Return the mean states that a record would have if its ENSO variance were constant.

    Parameters
    ----------
    pairs
        `mean_state` and `amplitude` along `year`, both in K.
    pattern
        The record's `residual_pattern`, on the cells of the mean states.

    Returns
    -------
    xarray.DataArray
        The mean states (year, ...) in K.

    Notes
    -----
    With :math:`M` a mean state, :math:`A` its amplitude, :math:`P` the pattern, and a bar for the
    mean over all windows,

    .. math:: M' = M - \left( A^2 - \overline{A^2} \right) P

    Examples
    --------
    The variances are 1 and 4 K^2, and they explain the whole difference of the mean states:

    >>> pairs = xr.Dataset({"mean_state": ("year", [0, 1.5]), "amplitude": ("year", [1, 2])})
    >>> without_residual(pairs, xr.DataArray(0.5)).values
    array([0.75, 0.75])
    """
    variance = pairs.amplitude**2
    excess = (variance - variance.mean("year")).astype(pairs.mean_state.dtype)
    return pairs.mean_state - excess * pattern.astype(pairs.mean_state.dtype)


def _curvature(annual: np.ndarray) -> np.ndarray:
    blocks = sliding_window_view(annual, BLOCK, axis=0).mean(axis=-1, dtype=float)
    return blocks[2 * BLOCK :] - 2 * blocks[BLOCK:-BLOCK] + blocks[: -2 * BLOCK]
