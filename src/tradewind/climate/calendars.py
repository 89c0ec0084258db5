"""Months, years and seasons of a canonical field. Every month has the same weight in a mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cftime
import numpy as np
import xarray as xr

from tradewind.errors import TradewindError

Years = tuple[int, int]
"""A first and a last year, both included."""


def month_numbers(field: xr.DataArray) -> np.ndarray:
    """Return the month of each time step, counted from January of year 0.

    Parameters
    ----------
    field
        Has a `time` coordinate in any calendar.
    """
    time = field.time.values
    if time.dtype.kind == "M":
        return time.astype("datetime64[M]").astype(int) + 1970 * 12
    return np.array([date.year * 12 + date.month - 1 for date in time])


def seconds_since_1970(time: np.ndarray) -> np.ndarray:
    """Return whole seconds since 1970-01-01, counted in the times' own calendar.

    Parameters
    ----------
    time
        `datetime64` values or cftime dates.
    """
    if time.dtype.kind == "M":
        return time.astype("datetime64[s]").astype(int)
    return cftime.date2num(time, "seconds since 1970-01-01").astype(int)


def day_numbers(time: np.ndarray) -> np.ndarray:
    """Return whole days since 1970-01-01, counted in the times' own calendar.

    Parameters
    ----------
    time
        `datetime64` values or cftime dates.
    """
    return seconds_since_1970(time) // 86_400


def month_starts(months: np.ndarray) -> np.ndarray:
    """Return the start of each month as `datetime64[s]`, which covers more years than `[ns]`.

    Parameters
    ----------
    months
        Counted from January of year 0.
    """
    return (months - 1970 * 12).astype("datetime64[M]").astype("datetime64[s]")


def name_month(month: int) -> str:
    """Format a month as "YYYY-MM".

    Parameters
    ----------
    month
        Counted from January of year 0.
    """
    return f"{month // 12:04d}-{month % 12 + 1:02d}"


def name_months(months: np.ndarray) -> str:
    """Format months as ranges, such as "2000-06 to 2000-07, 2001-01", naming at most four.

    Parameters
    ----------
    months
        Counted from January of year 0, in ascending order.
    """
    return _ranges(months, name_month)


def name_years(years: np.ndarray) -> str:
    """Format years as ranges, such as "1990 to 1994, 2001", naming at most four.

    Parameters
    ----------
    years
        In ascending order.
    """
    return _ranges(years, str)


def _ranges(numbers: np.ndarray, name: Callable[[int], str]) -> str:
    runs = [run for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if run.size]
    names = [" to ".join(dict.fromkeys([name(run[0]), name(run[-1])])) for run in runs[:4]]
    return ", ".join(names) + (f" and {len(runs) - 4} more gaps" if len(runs) > 4 else "")


def require_years(months: np.ndarray, years: Years, purpose: str, annual: bool = False) -> None:
    """Raise an error that names the missing months unless a record covers a period.

    Parameters
    ----------
    months
        The record's months, counted from January of year 0.
    years
        The first and last year of the period.
    purpose
        What the period is, to complete the message "... but PURPOSE is 1950-2000".
    annual
        Whether the record has annual means, each under the number of its January.
    """
    needed = np.arange(years[0] * 12, years[1] * 12 + 12, 12 if annual else 1)
    if (absent := np.setdiff1d(needed, months)).size:
        missing = name_years(absent // 12) if annual else name_months(absent)
        raise TradewindError(
            f"the record lacks {missing}, but {purpose} is {years[0]}-{years[1]}. "
            "Give a longer record, or set other years."
        )


@dataclass(frozen=True)
class Dates:
    """The complete months that a named record holds, counted from January of year 0."""

    name: str
    months: np.ndarray
    annual: bool
    """Whether the record has annual means, so that each month represents its year."""

    @property
    def complete_years(self) -> Years:
        """The first and last calendar year that the record covers in full."""
        first, last = int(self.months[0]), int(self.months[-1])
        if self.annual:
            return first // 12, last // 12
        # The first year rounds up and the last rounds down, which leaves out partial years.
        return -(-first // 12), (last + 1) // 12 - 1


def monthly(field: xr.DataArray) -> xr.DataArray:
    """Return monthly means. Incomplete months are dropped, and a cell with a gap is missing.

    Parameters
    ----------
    field
        A canonical field. If it is already monthly, it is returned as it is.

    Raises
    ------
    TradewindError
        If it holds annual means, or a single step that is shorter than a month.
    """
    frequency = field.attrs["frequency"]
    if frequency == "mon":
        return field
    if frequency == "yr" or field.time.size < 2:
        found = "annual means" if frequency == "yr" else "one time step"
        raise TradewindError(f"the record holds {found}. Give monthly or daily data.")
    months, first, count = np.unique(month_numbers(field), return_index=True, return_counts=True)
    step = np.timedelta64(field.time.values[1] - field.time.values[0]) / np.timedelta64(1, "D")
    complete = count >= field.time.dt.days_in_month.values[first] // step
    means = block_means(field.transpose("time", ...).values, first[complete], count[complete])
    return _with_axis(field, means, "time", month_starts(months[complete])).assign_attrs(
        frequency="mon"
    )


def season_means(field: xr.DataArray, first_month: int, length: int, dim: str) -> xr.DataArray:
    """Return the mean of one season in each year.

    Incomplete seasons are dropped, and a cell with a gap is missing.

    Parameters
    ----------
    field
        A canonical field of monthly or shorter steps.
    first_month
        The season's first month, from 1 to 12.
    length
        The season's length in months.
    dim
        The name of the dimension that replaces `time`. Its labels are the years of the seasons'
        first months.
    """
    field = monthly(field).transpose("time", ...)
    months = month_numbers(field)
    starts = np.flatnonzero(months[: max(months.size - length + 1, 0)] % 12 == first_month - 1)
    means = block_means(field.values, starts, np.full(starts.size, length))
    return _with_axis(field, means, dim, months[starts] // 12)


def block_means(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the mean of each block of consecutive steps, accumulated in double precision.

    Parameters
    ----------
    values
        Shape (time, ...).
    starts, lengths
        The first position and the number of steps of each block.

    Returns
    -------
    numpy.ndarray
        Shape (block, ...), with the type of `values`.
    """
    means = np.empty((starts.size, *values.shape[1:]), values.dtype)
    for row, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        means[row] = values[start : start + length].mean(0, dtype=float)
    return means


def annual_means(field: xr.DataArray) -> xr.DataArray:
    """Return the means of complete calendar years, along `year`.

    Parameters
    ----------
    field
        A canonical field. If it is already annual, only its axis is relabelled.
    """
    if field.attrs["frequency"] == "yr":
        values = field.transpose("time", ...).values
        return _with_axis(field, values, "year", month_numbers(field) // 12)
    return season_means(field, 1, 12, "year")


def winter_means(field: xr.DataArray) -> xr.DataArray:
    """Return December-February means along `winter`, which is the year of the December.

    Parameters
    ----------
    field
        A canonical field of monthly or shorter steps.
    """
    return season_means(field, 12, 3, "winter")


def select_years(field: xr.DataArray, years: Sequence[int]) -> xr.DataArray:
    """Return the time steps that fall in a period, without loading a lazy field.

    Parameters
    ----------
    field
        Has `time` in ascending order. It need not cover the period.
    years
        The first and last year, both included.
    """
    start, stop = np.searchsorted(month_numbers(field) // 12, [years[0], years[1] + 1])
    return field.isel(time=slice(start, stop))


def climatology(field: xr.DataArray) -> np.ndarray:
    """Return the mean of each calendar month, with the shape (12, ...) and January first.

    Parameters
    ----------
    field
        A monthly canonical field.
    """
    month = month_numbers(field) % 12
    values = field.transpose("time", ...).values
    return np.stack([values[month == m].mean(0, dtype=float) for m in range(12)])


def splice(earlier: xr.DataArray, later: xr.DataArray) -> xr.DataArray:
    """Continue one monthly record with another, as a historical run with its scenario.

    Parameters
    ----------
    earlier
        The record that comes first.
    later
        On the same grid. It replaces `earlier` from its own first month on.

    Raises
    ------
    TradewindError
        If months are missing between the two.
    """
    before, after = month_numbers(earlier), month_numbers(later)
    if (absent := np.arange(before[-1] + 1, after[0])).size:
        raise TradewindError(f"the record lacks {name_months(absent)}. Add the missing months.")
    return xr.concat([earlier.isel(time=before < after[0]), later], "time", join="exact")


def _with_axis(
    field: xr.DataArray, values: np.ndarray, dim: str, labels: np.ndarray
) -> xr.DataArray:
    """Wrap values like `field`, with a new first axis in place of `time`."""
    coords = {name: c for name, c in field.coords.items() if "time" not in c.dims}
    dims = (dim, *(d for d in field.dims if d != "time"))
    attrs = {key: value for key, value in field.attrs.items() if key != "frequency"}
    return xr.DataArray(values, {dim: labels, **coords}, dims, field.name, attrs)
