"""An emulator's time: `datetime64` on the standard calendar, and cftime dates on any other."""

from typing import Any

import cftime
import numpy as np

from tradewind.climate.calendars import day_numbers, seconds_since_1970

Time = Any
"""A `datetime64` or a cftime date. Each emulator takes only one kind, so this is no union."""
CALENDARS = ("standard", "noleap", "all_leap", "360_day")
"""As CF names them, except that "standard" is the proleptic Gregorian calendar."""


def new_year(year: int, calendar: str) -> Time:
    """Return 00 UTC on 1 January.

    Parameters
    ----------
    year
        The year that begins.
    calendar
        One of `CALENDARS`.
    """
    if calendar == "standard":
        return np.datetime64(year - 1970, "Y").astype("datetime64[s]")
    return cftime.datetime(year, 1, 1, calendar=calendar)


def to_seconds(time: Time) -> int:
    """Return the seconds since 1970, counted in the time's own calendar.

    Parameters
    ----------
    time
        Any instant.
    """
    return int(seconds_since_1970(np.array([time]))[0])


def from_seconds(seconds: int, calendar: str) -> Time:
    """Return the instant that `to_seconds` counted.

    Parameters
    ----------
    seconds
        Since 1970.
    calendar
        One of `CALENDARS`.
    """
    if calendar == "standard":
        return np.datetime64(seconds, "s")
    return cftime.num2date(seconds, "seconds since 1970-01-01", calendar)


def days_of(times: np.ndarray) -> np.ndarray:
    """Return each time's day as `datetime64[D]`, which on another calendar is only a count.

    Parameters
    ----------
    times
        Instants on one calendar.
    """
    return day_numbers(times).astype("datetime64[D]")


def months_of(times: np.ndarray) -> np.ndarray:
    """Return each time's month as `datetime64[M]`.

    Parameters
    ----------
    times
        Instants on one calendar.
    """
    if times.dtype.kind != "M":
        times = np.array([(time.year - 1970) * 12 + time.month - 1 for time in times])
    return times.astype("datetime64[M]")


def within_month(time: Time) -> tuple[np.datetime64, float]:
    """Return a time's month as `datetime64[M]`, and the fraction of it that has passed.

    Parameters
    ----------
    time
        Any instant.
    """
    (month,) = months_of(np.array([time]))
    if isinstance(time, cftime.datetime):
        return month, (time.day - 1 + to_seconds(time) % 86_400 / 86_400) / time.daysinmonth
    start, end = (month + np.arange(2)).astype("datetime64[s]")
    return month, float((time - start) / (end - start))


def year_of(time: Time) -> int:
    """Return a time's year.

    Parameters
    ----------
    time
        Any instant.
    """
    return int(months_of(np.array([time]))[0].astype(int)) // 12 + 1970


def name_day(time: Time) -> str:
    """Return a time's date as text, for a message.

    Parameters
    ----------
    time
        Any instant.
    """
    return str(time.astype("datetime64[D]") if isinstance(time, np.datetime64) else time).split()[0]
