"""Reading 500 hPa height for a job: as monthly means, or as days a few years at a time."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years, monthly
from tradewind.climate.daily import DailyMeans
from tradewind.climate.grids import Grid
from tradewind.climate.heights import select_z500
from tradewind.climate.reader import open_record
from tradewind.diagnostics.blocking.days import Days
from tradewind.engine.job import Inputs
from tradewind.errors import TradewindError, about

_PART_CELLS = 8_000_000


def months_of(inputs: Inputs, name: str) -> xr.DataArray:
    """Load monthly Z500 in m, by (time, lat, lon), over the period that the job declared.

    Parameters
    ----------
    inputs
        The job's inputs.
    name
        A dataset in the job's `reads()`, with monthly or shorter steps.

    Raises
    ------
    TradewindError
        If the dataset is not a complete Z500 on a regular grid.
    """
    with about(name):
        return select_z500(monthly(inputs.field(name)))


def days_of(inputs: Inputs, name: str, years: Years) -> xr.DataArray:
    """Load daily-mean Z500 in m, by (time, lat, lon).

    Parameters
    ----------
    inputs
        The job's inputs.
    name
        A dataset in the job's `reads()`, with daily or shorter steps.
    years
        The first and last year to load, within the declared period.

    Raises
    ------
    TradewindError
        If the dataset is not a complete Z500 on a regular grid.
    """
    with about(name):
        height = select_z500(inputs.steps(name, years=years))
        if height.attrs["frequency"] == "day":
            return height
        with open_record(height) as record:
            means = DailyMeans(record)
            coords = {"time": means.time} | Grid.of(height).coords
            return xr.DataArray(means.read(slice(None)), coords, height.dims)


def in_parts(load: Callable[[Years], xr.DataArray], years: Years) -> Days:
    """Return a daily record that is loaded a few years at a time, when it is read.

    Parameters
    ----------
    load
        Returns every day of the years that it is given, by (time, lat, lon).
    years
        The first and last year of the record.
    """
    first, last = years
    # One year shows the grid and the calendar, from which the whole time axis follows.
    sample = load((first, first))
    begin, end = (f"{year:04d}-01-01" for year in (first, last + 1))
    calendar, use_cftime = sample.time.dt.calendar, sample.time.dtype.kind != "M"
    time = xr.date_range(begin, end, unit="s", calendar=calendar, use_cftime=use_cftime)[:-1]
    year = np.asarray(time.year)

    def read(days: slice) -> np.ndarray:
        wanted = int(year[days.start]), int(year[days.stop - 1])
        start, stop = np.searchsorted(year, [wanted[0], wanted[1] + 1])
        if len(maps := load(wanted).values) != stop - start:
            raise TradewindError("{}-{} lacks some days. Use complete years.".format(*wanted))
        return maps[days.start - start : days.stop - start]

    starts = np.arange(first, last + 1, max(_PART_CELLS // sample.size, 1))
    edges = np.searchsorted(year, [*starts, last + 1])
    parts = list(map(slice, edges, edges[1:]))
    return Days(xr.DataArray(time, {"time": time}), Grid.of(sample), parts, read).held()
