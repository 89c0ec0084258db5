"""Decoding the time coordinate of one file, in any calendar and any year."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import cftime
import numpy as np
import xarray as xr

from tradewind.errors import TradewindError

DAY = 86_400
GREGORIAN = "proleptic_gregorian"
Stamps = Literal["start", "end"]
"""Where in its period a mean is stamped."""


@dataclass(frozen=True)
class TimeAxis:
    """The middle of each time step, in a form that compares across calendars."""

    months: np.ndarray
    """Months since January of year 0."""
    seconds: np.ndarray
    """Seconds since the start of that month."""
    calendar: str = GREGORIAN
    spans: np.ndarray | None = None
    """Length of each step in days, where the file states it."""


def decode(time: xr.DataArray, bounds: xr.DataArray | None = None) -> TimeAxis:
    """Read a time coordinate, whether or not xarray has decoded it.

    Parameters
    ----------
    time
        Dates, CF times, decimal years, or numbers such as 185001 and 18500116.
    bounds
        The start and end of each step. If they enclose the timestamps, their midpoints are used
        instead, because some models label a mean with the end of its period.

    Raises
    ------
    TradewindError
        If the values are missing or are not dates, or monthly means seem to be labelled with their
        end and have no bounds.
    """
    values = np.atleast_1d(time.values)
    if time.isnull().any():
        raise TradewindError(f"its time axis '{time.name}' has missing values. Correct the file.")
    if values.dtype.kind in "US":
        values = values.astype("datetime64[s]")
    spans = None
    if bounds is not None and bounds.size == 2 * values.size:
        edges = bounds.transpose(*time.dims, ...).values.reshape(-1, 2)
        if _encloses(edges, values):
            low, high = edges.T
            values = low + (high - low) / 2
            spans = _days(_decode(high, time)) - _days(_decode(low, time))
    axis = _decode(values, time)
    return replace(axis, spans=spans)


def _days(axis: TimeAxis) -> np.ndarray:
    """Return a rough day count, good enough to tell daily from monthly from annual steps."""
    return axis.months * 31.0 + axis.seconds / DAY


def intervals(axes: list[TimeAxis]) -> np.ndarray:
    """Return the approximate days between consecutive distinct times, taking months as 31 days.

    Parameters
    ----------
    axes
        The time axes of a record's files, in any order.
    """
    return np.diff(np.unique(np.concatenate([_days(axis) for axis in axes])))


def _encloses(edges: np.ndarray, values: np.ndarray) -> bool:
    numeric = {array.dtype.kind in "fiu" for array in (edges, values)}
    if len(numeric) > 1 or (numeric == {False} and edges.dtype.kind != values.dtype.kind):
        return False
    low, high = edges.T
    return bool(((low <= values) & (values <= high)).all() and (low < high).any())


def _decode(values: np.ndarray, time: xr.DataArray) -> TimeAxis:
    if values.dtype.kind == "M":
        month = values.astype("datetime64[M]")
        seconds = (values - month).astype("timedelta64[s]").astype(int)
        return TimeAxis(month.astype(int) + 1970 * 12, seconds)
    if values.dtype.kind == "O":
        return _from_dates(values)
    units = str(time.attrs.get("units", "")).strip().lower()
    # cftime decodes units of months only in the 360-day calendar, so they are counted here.
    if since := re.match(r"(month|year)s? since\s+(\d+)(?:-(\d+))?", units):
        elapsed = np.floor(values + 1e-6) if since[1] == "month" else np.floor(values * 12 + 1e-6)
        months = int(since[2]) * 12 + int(since[3] or 1) - 1 + elapsed.astype(int)
        return TimeAxis(months, np.zeros_like(months))
    if " since " in units:
        calendar = str(time.attrs.get("calendar", "standard")).lower()
        unit, _, epoch = units.partition(" since ")
        if unit == "nanoseconds":
            unit, values = "seconds", values / 1e9
        return _from_dates(cftime.num2date(values, f"{unit} since {epoch.upper()}", calendar))
    return _from_numbers(values.astype(float), units, str(time.name))


def _from_dates(dates: np.ndarray) -> TimeAxis:
    months = [date.year * 12 + date.month - 1 for date in dates]
    seconds = [(d.day - 1) * DAY + d.hour * 3600 + d.minute * 60 + d.second for d in dates]
    calendar = getattr(dates[0], "calendar", GREGORIAN)
    return TimeAxis(
        np.array(months), np.array(seconds), GREGORIAN if calendar == "standard" else calendar
    )


def _from_numbers(values: np.ndarray, units: str, name: str) -> TimeAxis:
    """Dates written as numbers: 1850.042, 185001 or 18500116."""
    if "year" in units or name.lower() == "year" or (not units and _within(values, 1500, 2500)):
        # The 0.01 allows for a rounded decimal year, such as 1850.083 for February.
        months = np.floor(values * 12 + 0.01).astype(int)
        return TimeAxis(months, np.zeros_like(months))
    # Turn YYYYMM into YYYYMMDD.
    if _within(values, 150_001, 250_012):
        values = values * 100 + 1
    month, day = (values // 100 % 100).astype(int), values % 100
    if _within(values, 15_000_101, 25_001_232) and _within(month, 1, 12) and _within(day, 1, 32):
        months = (values // 10_000).astype(int) * 12 + month - 1
        return TimeAxis(months, np.rint((day - 1) * DAY).astype(int))
    raise TradewindError(
        f"its time axis '{name}' has units '{units}', which give no dates. "
        "Set units such as 'days since 1850-01-01'."
    )


def _within(values: np.ndarray, low: float, high: float) -> bool:
    return bool(low <= values.min() and values.max() <= high)


def restamp(axis: TimeAxis, stamps: Stamps | None) -> TimeAxis:
    """Move the stamps of means that have no bounds into the period that they describe.

    Parameters
    ----------
    axis
        The time axis of one file.
    stamps
        What the user says about the stamps, if anything.
    """
    if axis.spans is not None or stamps == "start":
        return axis
    if stamps == "end":
        return replace(axis, months=axis.months - (axis.seconds == 0))
    months = np.sort(axis.months) % 12
    if axis.calendar == "noleap" and not axis.seconds.any() and months[0] == 1 > months[-1]:
        raise TradewindError(
            "its months run from 1 February to 1 January with no time bounds, as when a model "
            "stamps each mean at its end. Keep the bounds in the file, or give --stamps start|end."
        )
    return axis
