"""Providers' files that each hold one period: their names, and dates taken from those names."""

import calendar
from datetime import UTC, datetime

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
    """Months since January of year 0."""
    now = datetime.now(UTC)
    return now.year * 12 + now.month - 1


def monthly_file(folder: str, template: str, month: int) -> File:
    """Fill in `{decade}` (as 1900_1909), `{year}`, `{month}` and `{last_day}` for a month."""
    year, index = divmod(month, 12)
    last_day = calendar.monthrange(year, index + 1)[1]
    decade = f"{year // 10}0_{year // 10}9"
    name = template.format(decade=decade, year=year, month=f"{index + 1:02d}", last_day=last_day)
    return File(url=f"{folder.rstrip('/')}/{name}")


def dated(dataset: xr.Dataset, months: np.ndarray, length: int = 1) -> xr.Dataset:
    """Replace the time axis by steps of `length` months that start at these month numbers."""
    edges = np.stack([month_starts(months), month_starts(months + length)], axis=1)
    bounds = edges.astype("datetime64[D]").astype(int)
    attrs = {"units": "days since 1970-01-01", "calendar": "proleptic_gregorian"}
    stale = [name for name in dataset.variables if str(name).lower().startswith("time_b")]
    return dataset.drop_vars(stale).assign_coords(
        time=("time", bounds[:, 0], attrs), time_bnds=(("time", "bound"), bounds)
    )


def daily_means(dataset: xr.Dataset, recipe: Recipe) -> xr.Dataset:
    """The mean of each UTC day's steps, which must all be there. Daily data pass unchanged."""
    source = recipe.source
    variable, select = source.variable or recipe.variable, {**recipe.select, **source.select}
    with open_record(dataset, variable, source.grid, select) as record:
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
    return field.to_dataset().assign_attrs(dataset.attrs)
