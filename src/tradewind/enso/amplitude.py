"""ENSO amplitude: the running standard deviation of Nino3.4 (Zhu et al. 2025)."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate import windows
from tradewind.climate.calendars import month_numbers


def amplitude(nino34: xr.DataArray) -> xr.DataArray:
    """The standard deviation in K over each 30 complete calendar years of a monthly index.

    Each window's own monthly climatology and linear trend are removed, so a window depends on no
    month outside it.
    """
    year = month_numbers(nino34) // 12
    years, months = np.unique(year, return_counts=True)
    labels = windows.last_years(years[months == 12])
    table = nino34.values[np.isin(year, years[months == 12])].astype(float).reshape(-1, 12)
    anomaly = sliding_window_view(table, windows.LENGTH, axis=0)
    anomaly = anomaly - anomaly.mean(axis=-1, keepdims=True)
    time = np.arange(windows.LENGTH) - (windows.LENGTH - 1) / 2
    trend = (anomaly @ time).mean(axis=1) / (time @ time)
    values = (anomaly - trend[:, None, None] * time).std(axis=(1, 2))
    attrs = {"long_name": "standard deviation of detrended Nino3.4 anomalies", "units": "K"}
    return xr.DataArray(values, {"year": labels}, name="amplitude", attrs=attrs)
