"""Turning the values of a time coordinate into dates, however they are written."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import cftime
import numpy as np

from tradewind.errors import TradewindError

DAY = 86_400
GREGORIAN = "proleptic_gregorian"

_CALENDARS = {
    "standard": r"|standard|gregorian|mixed.*",
    GREGORIAN: r".*proleptic.*|iso(8601)?",
    "noleap": r"noleap(year)?s?|365(days?)?|commonyears?",
    "all_leap": r"allleap|366(days?)?",
    "360_day": r"360(days?|d)?|thirtydaymonths|uniform30day",
    "julian": r"julian",
}
_SECONDS = {
    r"n(ano)?s(ec(ond)?s?)?": 1e-9,
    r"microsec(ond)?s?|us": 1e-6,
    r"millisec(ond)?s?|ms(ecs?)?": 1e-3,
    r"s(ec(ond)?s?)?": 1,
    r"min(ute)?s?": 60,
    r"h((ou)?rs?)?": 3600,
    r"d(ays?)?": DAY,
    r"weeks?": 7 * DAY,
}
_MONTHS = {r"(calendar.)?mon(th)?s?": 1, r"(calendar.|common.)?(years?|yrs?)|a": 12}
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SINCE = re.compile(r"(.+?)\s+(?:since|after|from)\s+(.+)")
_DATE = re.compile(
    r"(-?\d{1,5})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?"
    r"(?:[ t_]+(\d\d?)(?:[:.](\d\d?)(?:[:.](\d\d?(?:\.\d*)?))?)?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([-+]?)(\d\d?):?(\d\d)?)?"
)


class Instants(NamedTuple):
    """Dates in a form that compares across calendars."""

    months: np.ndarray
    """Months since January of year 0."""
    seconds: np.ndarray
    """Seconds since the start of that month."""
    calendar: str = GREGORIAN

    @property
    def ticks(self) -> np.ndarray:
        """Seconds since 1970-01-01, counted in the dates' own calendar."""
        return _first_days(self.months, self.calendar) * DAY + self.seconds

    @classmethod
    def at(cls, ticks: np.ndarray, calendar: str) -> "Instants":
        """Return the dates of some `ticks`.

        Parameters
        ----------
        ticks
            Whole seconds since 1970-01-01.
        calendar
            The calendar that they are counted in.
        """
        days = ticks // DAY
        month_length = _first_days(np.array(2370 * 12), calendar) / 4800
        months = np.floor(days / month_length).astype(int) + 1970 * 12
        months += _first_days(months + 1, calendar) <= days
        months -= _first_days(months, calendar) > days
        return cls(months, ticks - _first_days(months, calendar) * DAY, calendar)

    def names(self) -> np.ndarray:
        """Return the dates as text, such as "2000-01-16 12:00"."""
        hours, minutes = np.divmod(self.seconds // 60, 60)
        parts = zip(
            self.months // 12,
            self.months % 12 + 1,
            hours // 24 + 1,
            hours % 24,
            minutes,
            strict=True,
        )
        return np.array(["{:04d}-{:02d}-{:02d} {:02d}:{:02d}".format(*date) for date in parts])


def _first_days(months: np.ndarray, calendar: str) -> np.ndarray:
    """Return the days from 1970-01-01 to the start of each month. cftime is slow at this."""
    months = months - 1970 * 12
    if calendar == GREGORIAN:
        return months.astype("datetime64[M]").astype("datetime64[D]").astype(int)
    if calendar == "360_day":
        return months * 30
    year, month = np.divmod(months, 12)
    common = year * 365 + np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])[month]
    februaries = year + (month > 1)
    return common + {"noleap": 0, "all_leap": februaries, "julian": (februaries + 1) // 4}[calendar]


def is_dated(units: str) -> bool:
    """Tell whether units turn numbers into dates, as "days since 1850-01-01" does.

    Parameters
    ----------
    units
        In lower case.
    """
    since = _SINCE.fullmatch(units)
    return "%y" in units or bool(since and unit_length(since[1]))


def unit_length(unit: str) -> tuple[int, float] | None:
    """Return the months and the seconds in a unit of time, of which one is 0, or else None.

    Parameters
    ----------
    unit
        Such as "hrs" or "months", in lower case.
    """
    months = [(n, 0.0) for pattern, n in _MONTHS.items() if re.fullmatch(pattern, unit)]
    seconds = [(0, n) for pattern, n in _SECONDS.items() if re.fullmatch(pattern, unit)]
    return next(iter(months + seconds), None)


def instants(values: np.ndarray, attrs: Mapping[Any, Any], name: str) -> Instants:
    """Read the values of a time coordinate.

    Parameters
    ----------
    values
        1-D: dates, text, CF times, decimal years, or numbers such as 185001 and 18500116.
    attrs
        The coordinate's attributes.
    name
        Its name.

    Raises
    ------
    TradewindError
        If the values, the units or the calendar give no dates.
    """
    if values.dtype.kind == "M":
        starts = values.astype("datetime64[M]")
        seconds = (values - starts).astype("timedelta64[s]").astype(int)
        return Instants(starts.astype(int) + 1970 * 12, seconds)
    if values.dtype.kind == "O" and hasattr(values[0], "month"):
        return _from_dates(values)
    calendar = _calendar(attrs, name)
    if values.dtype.kind in "OUS":
        months, seconds = np.array([_parse(text, name) for text in values.astype(str)]).T
        return Instants(months.astype(int), seconds.astype(int), _labelled(calendar))
    units = str(attrs.get("units", "")).strip().lower()
    if "time_origin" in attrs and unit_length(units):  # Ferret
        units += f" since {str(attrs['time_origin']).lower()}"
    if (since := _SINCE.fullmatch(units)) and (length := unit_length(since[1])):
        month, second = _parse(since[2], name)
        if length[0]:
            return _from_months(values.astype(float) * length[0], month, second, calendar)
        return _from_seconds(values, length[1], month, second, calendar)
    return _from_numbers(values, units, name, _labelled(calendar))


def epoch_month(units: str) -> int | None:
    """Return the month that CF units count from, since January of year 0, or None for others.

    Parameters
    ----------
    units
        In lower case.
    """
    since = _SINCE.fullmatch(units)
    return _parse(since[2], "time")[0] if since and is_dated(units) else None


def _calendar(attrs: Mapping[Any, Any], name: str) -> str:
    stated = str(attrs.get("calendar", attrs.get("calendar_type", "")))
    for calendar, pattern in _CALENDARS.items():
        if re.fullmatch(pattern, re.sub(r"[\W_]", "", stated.lower())):
            return calendar
    raise TradewindError(
        f"its time axis '{name}' has the unknown calendar '{stated}'. "
        f"Set it to one of {', '.join(_CALENDARS)}."
    )


def _labelled(calendar: str) -> str:
    """Dates of the standard calendar keep their labels, and count as Gregorian even before 1582."""
    return GREGORIAN if calendar == "standard" else calendar


def _parse(text: str, name: str) -> tuple[int, float]:
    """Return the month number of a date, and the seconds since the start of that month."""
    date = re.sub(
        r"^(\d{4})(\d\d)(\d\d)?(?!\d)",
        lambda m: "-".join(filter(None, m.groups())),
        text.strip(" \0").lower(),
    )
    if named := re.match(rf"(\d\d?)[- ]({'|'.join(_MONTH_NAMES)})[- ](\d{{4}}):?(.*)", date):
        date = f"{named[3]}-{_MONTH_NAMES.index(named[2]) + 1}-{named[1]} {named[4]}".strip()
    if not (parts := _DATE.fullmatch(date)) or int(parts[2] or 1) > 12 or int(parts[3] or 1) > 31:
        raise TradewindError(
            f"its time axis '{name}' has '{text}' where a date belongs. Write it as 1850-01-01."
        )
    # NCAR's early models count from 0000-00-00, by which they mean the first of January.
    month, day = (max(int(part or 1), 1) for part in parts.group(2, 3))
    hour, minute, second = (float(part or 0) for part in parts.group(4, 5, 6))
    zone = (int(parts[8] or 0) * 3600 + int(parts[9] or 0) * 60) * (-1 if parts[7] == "-" else 1)
    seconds = (day - 1) * DAY + hour * 3600 + minute * 60 + second - zone
    return int(parts[1]) * 12 + month - 1, seconds


def _from_dates(dates: np.ndarray) -> Instants:
    months = [date.year * 12 + date.month - 1 for date in dates]
    seconds = [(d.day - 1) * DAY + d.hour * 3600 + d.minute * 60 + d.second for d in dates]
    calendar = getattr(dates[0], "calendar", GREGORIAN)
    return Instants(np.array(months), np.array(seconds), _labelled(calendar))


def _from_seconds(
    values: np.ndarray, unit: float, month: int, second: float, calendar: str
) -> Instants:
    elapsed = values.astype(float) * unit + second
    # In single precision, midnight may have become the last minutes of the day before.
    if values.dtype == np.float32 and (error := np.spacing(abs(values).max()) * unit) > 1:
        hours = np.rint(elapsed / 3600) * 3600
        elapsed = np.where(abs(elapsed - hours) <= error, hours, elapsed)
    whole = np.floor(elapsed + 1e-3).astype(int)
    if calendar == "standard" and 12 <= month < 1583 * 12:  # the count crosses the calendar reform
        epoch = f"seconds since {month // 12:04d}-{month % 12 + 1:02d}-01"
        return _from_dates(cftime.num2date(whole, epoch, calendar))
    start = Instants(np.array(month), np.array(0), _labelled(calendar))
    return Instants.at(start.ticks + whole, start.calendar)


def _from_months(elapsed: np.ndarray, month: int, second: float, calendar: str) -> Instants:
    """Count months, which have no fixed length."""
    steps = np.diff(np.unique(elapsed))
    # Months that were computed as days / 30.44, or rounded, miss the whole numbers slightly.
    if (steps > 0.8).all() and (abs(elapsed - np.rint(elapsed)) < 0.1).all():
        elapsed = np.rint(elapsed)
    months = np.floor(elapsed + 1e-6).astype(int)
    first, following = (_first_days(month + months + n, _labelled(calendar)) for n in (0, 1))
    length = (following - first) * DAY
    seconds = np.rint(((elapsed - months) * length + second) / 60).astype(int) * 60
    return Instants(month + months, seconds.clip(0, length - 1), _labelled(calendar))


def _from_years(years: np.ndarray, calendar: str) -> Instants:
    """Read decimal years, whose fractions may count twelfths or days, and may be rounded."""
    whole = np.floor(years).astype(int)
    first, following = (_first_days((whole + n) * 12, calendar) for n in (0, 1))
    days = first + (years - whole) * (following - first)
    step = np.median(np.diff(np.unique(days))) if np.ptp(days) else 365
    # Daily values are stamped at midnight or noon, and rounding must not move them a day.
    precision = DAY // 2 if step > 0.9 else 60
    dates = Instants.at(np.rint(days * DAY / precision).astype(int) * precision, calendar)
    nearest = np.rint(years * 12).astype(int)
    offsets = days - _first_days(nearest, calendar)
    on_last_days = ((offsets > -1.1) & (offsets < -0.4)).all()
    if step > 25 and (abs(offsets) < 4).all() and not on_last_days:
        return Instants(nearest, np.zeros_like(nearest), calendar)
    return dates


def _from_numbers(numbers: np.ndarray, units: str, name: str, calendar: str) -> Instants:
    """Read dates written as numbers: 1850.042, 185001 or 18500116."""
    values = numbers.astype(float)
    coded = re.sub(r"\W", "", units.partition(" as ")[2] or units).removesuffix("f")
    is_year = coded == "y" or "year" in units or units in ("yr", "a") or name.lower() == "year"
    if numbers.dtype.kind in "fiu":
        if is_year or (not units and _within(values, 1500, 2500)):
            return _from_years(values, calendar)
        if coded in ("ym", "yyyymm") or (coded != "ymd" and _within(values, 150_001, 250_012.99)):
            values = values // 1 * 100 + 1 + values % 1 * 28
        elif _within(values, 1_500_010_100, 2_500_123_124):  # with the hour
            values = values // 100 + values % 100 / 24
        month, day = (values // 100 % 100).astype(int), values % 100
        plausible = coded[:2] in ("ym", "yy") or _within(values, 15_000_101, 25_001_232)
        if plausible and _within(month, 1, 12) and _within(day, 1, 32):
            months = (values // 10_000).astype(int) * 12 + month - 1
            return Instants(months, np.rint((day - 1) * DAY).astype(int), calendar)
    raise TradewindError(
        f"its time axis '{name}' has units '{units}', which give no dates. "
        "Set units such as 'days since 1850-01-01'."
    )


def _within(values: np.ndarray, low: float, high: float) -> bool:
    return bool(low <= values.min() and values.max() <= high)
