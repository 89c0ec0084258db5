"""Helpers for providers' time conventions: dated file names, time axes and daily means."""

import calendar
from datetime import UTC, datetime, timedelta

import numpy as np
import xarray as xr

from tradewind.climate.calendars import month_starts
from tradewind.climate.daily import DailyMeans
from tradewind.climate.reader import open_record
from tradewind.climate.record import as_attribute
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind_recipes.recipe import Recipe


def this_month() -> int:
    """Return the current month in UTC, counted from January of year 0."""
    now = datetime.now(UTC)
    return now.year * 12 + now.month - 1


def monthly_file(folder: str, template: str, month: int) -> File:
    """Build the address of one month's file.

    Parameters
    ----------
    folder
        The URL of the provider's folder.
    template
        The path within it. It may contain `{decade}` (such as 1900_1909), `{year}`, `{month}` (01
        to 12) and `{last_day}`.
    month
        The month, counted from January of year 0.
    """
    year, index = divmod(month, 12)
    last_day = calendar.monthrange(year, index + 1)[1]
    decade = f"{year // 10}0_{year // 10}9"
    name = template.format(decade=decade, year=year, month=f"{index + 1:02d}", last_day=last_day)
    return File(url=f"{folder.rstrip('/')}/{name}")


def dated(dataset: xr.Dataset, months: np.ndarray, length: int = 1) -> xr.Dataset:
    """Replace a dataset's time axis and time bounds with undecoded ones for the given months.

    Parameters
    ----------
    dataset
        A dataset with the dimension `time`.
    months
        The month in which each time step starts, counted from January of year 0.
    length
        The length of each step in months.
    """
    edges = np.stack([month_starts(months), month_starts(months + length)], axis=1)
    bounds = edges.astype("datetime64[D]").astype(int)
    attrs = {"units": "days since 1970-01-01", "calendar": "proleptic_gregorian"}
    stale = [name for name in dataset.variables if str(name).lower().startswith("time_b")]
    return dataset.drop_vars(stale).assign_coords(
        time=("time", bounds[:, 0], attrs), time_bnds=(("time", "bound"), bounds)
    )


def daily_means(dataset: xr.Dataset, recipe: Recipe) -> xr.Dataset:
    """Average a sub-daily field over each UTC day. Daily data are returned unchanged.

    Parameters
    ----------
    dataset
        An opened file, with undecoded times.
    recipe
        The recipe, which says which variable and level to read.

    Raises
    ------
    TradewindError
        If a day lacks some of its time steps.
    """
    source = recipe.source
    variable, select = source.variable or recipe.variable, {**recipe.select, **source.select}
    with open_record(dataset, variable, source.grid, select, stamps=recipe.stamped_at) as record:
        if record.timeline.frequency == "day":
            return dataset
        means = DailyMeans(record)
        if means.incomplete:
            raise TradewindError(
                f"{means.first_incomplete} lacks some of its steps, so the record is incomplete. "
                "Fetch the file again, or remove that day from it."
            )
        sample = record.read(slice(0, 1))
        values = np.concatenate([means.read(days) for days in means.parts])
    coords = dict(sample.coords) | {"time": means.time}
    attrs = sample.attrs | as_attribute(means.corrections)
    field = xr.DataArray(values, coords, sample.dims, sample.name, attrs)
    # The bounds keep the source's `stamps` from being applied a second time.
    bounds = np.stack([means.time, means.time + _one_day(means.time)], axis=1)
    result = field.to_dataset().assign_coords(time_bnds=(("time", "bound"), bounds))
    return result.assign_attrs(dataset.attrs)


def _one_day(like: np.ndarray) -> np.timedelta64 | timedelta:
    return np.timedelta64(1, "D") if like.dtype.kind == "M" else timedelta(days=1)
