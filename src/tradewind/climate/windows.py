"""Running windows of years, labelled by their last year."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.errors import TradewindError

LENGTH = 30
"""The usual number of years in a window."""


def last_years(years: np.ndarray, length: int = LENGTH) -> np.ndarray:
    """Return the last year of each window that fits in a record.

    Parameters
    ----------
    years
        The record's complete years, in ascending order.
    length
        The years in a window.

    Raises
    ------
    TradewindError
        If there are fewer than `length` years, or they are not consecutive.
    """
    if years.size < length:
        raise TradewindError(
            f"the record has {years.size} complete years, and a window needs {length}. "
            "Give a longer record."
        )
    if (np.diff(years) != 1).any():
        raise TradewindError("the record skips a year. No window may span a gap: add the year.")
    return years[length - 1 :]


def running_mean(annual: xr.DataArray, length: int = LENGTH) -> xr.DataArray:
    """Return the mean over each window, along `year`.

    Parameters
    ----------
    annual
        Annual values along `year`. A cell with a gap is missing in the windows that include it.
    length
        The years in a window.
    """
    annual = annual.transpose("year", ...)
    labels = last_years(annual.year.values, length)
    means = sliding_window_view(annual.values, length, axis=0).mean(-1, dtype=float)
    return annual.sel(year=labels).copy(data=means.astype(annual.dtype))


def running_slope(
    response: xr.DataArray, predictor: xr.DataArray, length: int = LENGTH
) -> xr.DataArray:
    """Return the ordinary least-squares slope in each window, along `year`.

        slope = sum((x - mean(x)) y) / sum((x - mean(x))^2)

    Parameters
    ----------
    response
        y: annual values along `year`, with any other dimensions.
    predictor
        x: a series that covers the same years. The slope is in units of y per unit of x.
    length
        The years in a window.
    """
    response = response.transpose("year", ...)
    labels = last_years(response.year.values, length)
    centred = sliding_window_view(predictor.sel(year=response.year).values.astype(float), length)
    centred = centred - centred.mean(axis=1, keepdims=True)
    # The slope is linear in the response, so one set of weights serves every cell.
    weights = centred / (centred**2).sum(axis=1, keepdims=True)
    windows = sliding_window_view(response.values, length, axis=0)
    return response.sel(year=labels).copy(data=np.einsum("w...y,wy->w...", windows, weights))


def describe(dataset: xr.Dataset, length: int = LENGTH) -> xr.Dataset:
    """Return a copy with the coordinates `year_bounds` and `midpoint` of each window.

    Parameters
    ----------
    dataset
        Has `year`, the last year of each window.
    length
        The years in a window.
    """
    year = dataset.year.values
    bounds = np.c_[year - length + 1, year]
    return dataset.assign_coords(
        year=("year", year, {"long_name": f"last year of the {length}-year window"}),
        year_bounds=(("year", "bound"), bounds, {"long_name": "first and last year of the window"}),
        midpoint=("year", year - length // 2 + 1, {"long_name": "middle year of the window"}),
    )
