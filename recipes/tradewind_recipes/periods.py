"""Providers' files that each hold one period: their names, and dates taken from those names."""

import calendar
from datetime import UTC, datetime

import numpy as np
import xarray as xr

from tradewind.climate.calendars import month_starts
from tradewind.sources import File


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
