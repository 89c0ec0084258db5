"""ENSO amplitude: the running standard deviation of Nino3.4 (Zhu et al. 2025)."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate import windows
from tradewind.climate.calendars import month_numbers


def amplitude(
    index: xr.DataArray, length: int = windows.LENGTH, label: str = "Nino3.4"
) -> xr.DataArray:
    """Compute the standard deviation of a monthly index in each window.

    Each window's own monthly climatology and linear trend are removed, so a window depends on no
    month outside it. Only complete calendar years count.

    Parameters
    ----------
    index
        A monthly SST index (time), in degC or K.
    length
        The years in a window.
    label
        The index's name, for the result's `long_name`.

    Returns
    -------
    The amplitude (year) in K. `year` is the last year of the window.

    Raises
    ------
    TradewindError
        If the record has fewer than `length` complete years, or skips a year.

    Notes
    -----
    The variance divides by the number of months. For a steady ENSO, the amplitude still varies
    between windows by chance; `uncertainty.sampling_variance` estimates by how much.
    """
    year = month_numbers(index) // 12
    years, months = np.unique(year, return_counts=True)
    labels = windows.last_years(years[months == 12], length)
    table = index.values[np.isin(year, years[months == 12])].astype(float).reshape(-1, 12)
    # The shape is (window, calendar month, year), so the mean over years is the climatology.
    anomaly = sliding_window_view(table, length, axis=0)
    anomaly = anomaly - anomaly.mean(axis=-1, keepdims=True)
    time = np.arange(length) - (length - 1) / 2
    # One slope per window: the mean of the twelve calendar months' least-squares slopes.
    trend = (anomaly @ time).mean(axis=1) / (time @ time)
    values = (anomaly - trend[:, None, None] * time).std(axis=(1, 2))
    attrs = {"long_name": f"standard deviation of detrended {label} anomalies", "units": "K"}
    return xr.DataArray(values, {"year": labels}, name="amplitude", attrs=attrs)
