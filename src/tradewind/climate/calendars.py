"""Months, years and seasons of a canonical field. Every month weighs the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cftime
import numpy as np
import xarray as xr

from tradewind.errors import TradewindError

Years = tuple[int, int]
"""A first and a last year, both included."""


def month_numbers(field: xr.DataArray) -> np.ndarray:
    """Months since January of year 0, for each time step."""
    time = field.time.values
    if time.dtype.kind == "M":
        return time.astype("datetime64[M]").astype(int) + 1970 * 12
    return np.array([date.year * 12 + date.month - 1 for date in time])


def seconds_since_1970(time: np.ndarray) -> np.ndarray:
    """Counted in the stamps' own calendar."""
    if time.dtype.kind == "M":
        return time.astype("datetime64[s]").astype(int)
    return cftime.date2num(time, "seconds since 1970-01-01").astype(int)


def day_numbers(time: np.ndarray) -> np.ndarray:
    """Days since 1970 in the stamps' own calendar."""
    return seconds_since_1970(time) // 86_400


def month_starts(months: np.ndarray) -> np.ndarray:
    """The canonical stamps of these months. Seconds reach years that nanoseconds do not."""
    return (months - 1970 * 12).astype("datetime64[M]").astype("datetime64[s]")


def name_month(month: int) -> str:
    return f"{month // 12:04d}-{month % 12 + 1:02d}"


def name_months(months: np.ndarray) -> str:
    """Sorted months as a short list of ranges."""
    return _ranges(months, name_month)


def name_years(years: np.ndarray) -> str:
    """Sorted years as a short list of ranges."""
    return _ranges(years, str)


def _ranges(numbers: np.ndarray, name: Callable[[int], str]) -> str:
    runs = [run for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if run.size]
    names = [" to ".join(dict.fromkeys([name(run[0]), name(run[-1])])) for run in runs[:4]]
    return ", ".join(names) + (f" and {len(runs) - 4} more gaps" if len(runs) > 4 else "")


def require_years(months: np.ndarray, years: Years, purpose: str, annual: bool = False) -> None:
    """Refuse a record, given by its month numbers, that does not hold all of `years`."""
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
    """Whether each stands for a year."""

    @property
    def complete_years(self) -> Years:
        first, last = int(self.months[0]), int(self.months[-1])
        if self.annual:
            return first // 12, last // 12
        return -(-first // 12), (last + 1) // 12 - 1


def monthly(field: xr.DataArray) -> xr.DataArray:
    """Monthly means. A month that is incomplete is dropped, and a cell with a gap is missing."""
    frequency = field.attrs["frequency"]
    if frequency == "mon":
        return field
    if frequency == "yr" or field.time.size < 2:
        held = "annual means" if frequency == "yr" else "one time step"
        raise TradewindError(f"the record holds {held}. Give monthly or daily data.")
    months, first, count = np.unique(month_numbers(field), return_index=True, return_counts=True)
    step = np.timedelta64(field.time.values[1] - field.time.values[0]) / np.timedelta64(1, "D")
    whole = count >= field.time.dt.days_in_month.values[first] // step
    means = stretch_means(field.transpose("time", ...).values, first[whole], count[whole])
    return _with_axis(field, means, "time", month_starts(months[whole])).assign_attrs(
        frequency="mon"
    )


def season_means(field: xr.DataArray, first_month: int, length: int, dim: str) -> xr.DataArray:
    """Means of `length` months from each `first_month` (1-12), labelled by that month's year.

    Seasons that the record does not hold whole are dropped; a cell with a gap is missing.
    """
    field = monthly(field).transpose("time", ...)
    months = month_numbers(field)
    starts = np.flatnonzero(months[: max(months.size - length + 1, 0)] % 12 == first_month - 1)
    means = stretch_means(field.values, starts, np.full(starts.size, length))
    return _with_axis(field, means, dim, months[starts] // 12)


def stretch_means(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The mean of each stretch of steps, summed in double precision."""
    means = np.empty((starts.size, *values.shape[1:]), values.dtype)
    for row, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        means[row] = values[start : start + length].mean(0, dtype=float)
    return means


def annual_means(field: xr.DataArray) -> xr.DataArray:
    """Means of complete calendar years, along `year`."""
    if field.attrs["frequency"] == "yr":
        values = field.transpose("time", ...).values
        return _with_axis(field, values, "year", month_numbers(field) // 12)
    return season_means(field, 1, 12, "year")


def winter_means(field: xr.DataArray) -> xr.DataArray:
    """December-February means along `winter`, the year of the December."""
    return season_means(field, 12, 3, "winter")


def select_years(field: xr.DataArray, years: Sequence[int]) -> xr.DataArray:
    start, stop = np.searchsorted(month_numbers(field) // 12, [years[0], years[1] + 1])
    return field.isel(time=slice(start, stop))


def climatology(field: xr.DataArray) -> np.ndarray:
    """The mean of each calendar month of a monthly field, January first."""
    month = month_numbers(field) % 12
    values = field.transpose("time", ...).values
    return np.stack([values[month == m].mean(0, dtype=float) for m in range(12)])


def splice(earlier: xr.DataArray, later: xr.DataArray) -> xr.DataArray:
    """Continue one monthly record with another, which replaces any months that they share."""
    before, after = month_numbers(earlier), month_numbers(later)
    if (absent := np.arange(before[-1] + 1, after[0])).size:
        raise TradewindError(f"the record lacks {name_months(absent)}. Add the missing months.")
    return xr.concat([earlier.isel(time=before < after[0]), later], "time", join="exact")


def _with_axis(
    field: xr.DataArray, values: np.ndarray, dim: str, labels: np.ndarray
) -> xr.DataArray:
    coords = {name: c for name, c in field.coords.items() if "time" not in c.dims}
    dims = (dim, *(d for d in field.dims if d != "time"))
    attrs = {key: value for key, value in field.attrs.items() if key != "frequency"}
    return xr.DataArray(values, {dim: labels, **coords}, dims, field.name, attrs)
