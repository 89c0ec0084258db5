"""Naming the windows of a feedback result, whatever their length."""

import xarray as xr

from tradewind.plotting.formatting import window


def window_length(result: xr.Dataset) -> int:
    """Return the number of years in a window.

    Parameters
    ----------
    result
        A feedback release, or the estimate for one record.
    """
    first, last = result.year_bounds.isel(year=-1).values
    return int(last - first + 1)


def window_name(result: xr.Dataset, last: int) -> str:
    """Return the first and last year of a window, joined by an en dash.

    Parameters
    ----------
    result
        A feedback release, or the estimate for one record.
    last
        The window's last year.
    """
    return window(int(last), window_length(result))
