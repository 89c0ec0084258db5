"""Reading a user's record as seasonal means or as events, without holding it in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from tradewind.climate.calendars import (
    Years,
    month_numbers,
    month_starts,
    monthly,
    name_months,
    name_years,
    seconds_since_1970,
)
from tradewind.climate.grids import Grid
from tradewind.climate.monthly_reader import read_index
from tradewind.climate.record import Record, as_attribute, concatenate, corrections
from tradewind.climate.seasons import Season
from tradewind.climate.time_axis import DAY
from tradewind.diagnostics.enso_events import FEWEST_WINTERS
from tradewind.diagnostics.teleconnection.events import events_of, events_of_means, years_ahead
from tradewind.diagnostics.teleconnection.inputs import Run
from tradewind.diagnostics.teleconnection.settings import Response
from tradewind.diagnostics.teleconnection.spectrum import QUIET
from tradewind.errors import TradewindError, about
from tradewind.progress import log

_SMOOTHED = Season.named("ONDJF")
"""The months that the smoothed November-January index needs."""


@dataclass(frozen=True)
class SeasonSteps:
    """The time steps of a record's complete seasons, and their weights in each season's mean."""

    positions: np.ndarray
    years: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, record: Record, season: Season) -> "SeasonSteps":
        """Find the complete seasons, without reading any values.

        Parameters
        ----------
        record
            Has months, shorter steps, or one mean for each season. Other months may be absent.
        season
            The months to average. They weigh the same, however many steps each has.

        Raises
        ------
        TradewindError
            If no season is complete, or one is incomplete between two that are complete.
        """
        time = record.timeline.time
        months = month_numbers(xr.DataArray(time, {"time": time}))
        if months.size > 1 and np.diff(months).min() >= max(season.length, 2):
            steps = _ready_means(record, season)
        else:
            held, month, counts = np.unique(months, return_inverse=True, return_counts=True)
            years, inside = season.locate(held)
            inside &= counts >= _steps_in_month(record, month)
            complete, length = np.unique(years[inside], return_counts=True)
            inside &= np.isin(years, complete[length == season.length])
            used = np.flatnonzero(inside[month])
            steps = cls(used, years[month][used], 1 / (season.length * counts[month][used]))
        if not steps.years.size:
            raise TradewindError(
                f"{record.label}: has no complete {season.name} season. Give monthly or daily data "
                "that hold it, or its means with time bounds, or set --season to what it holds."
            )
        if (absent := np.setdiff1d(np.arange(steps.years[0], steps.years[-1]), steps.years)).size:
            raise TradewindError(
                f"{record.label}: the record lacks part of the {season.name} season that begins "
                f"in {name_years(absent)}. Add the missing time steps."
            )
        return steps


def _steps_in_month(record: Record, month: np.ndarray) -> np.ndarray:
    """Return the number of steps that each month should have. A leap day may be absent."""
    time = record.timeline.time
    if record.timeline.frequency in ("mon", "yr"):
        return np.ones(month[-1] + 1)
    if time.size < 2:
        return np.full(1, np.inf)
    firsts = time[np.flatnonzero(np.diff(month, prepend=-1))]
    days = xr.DataArray(firsts).dt.days_in_month.values
    step = np.median(np.diff(seconds_since_1970(time))) / DAY
    return np.floor(np.where(days == 29, 28, days) / step + 0.02)


def _ready_means(record: Record, season: Season) -> SeasonSteps:
    """Pick the season's steps from a record that has at most one in each season."""
    timeline = record.timeline
    axes = [record.headers[file].time_axis for file in timeline.file]
    places = list(zip(axes, timeline.step, strict=True))
    # The record's own dates will not do, since the reader dates each annual step in January.
    months = np.array([axis.months[step] for axis, step in places])
    spans = np.array([np.nan if a.spans is None else a.spans[step] for a, step in places])
    years, inside = season.locate(months)
    if bounded := not np.isnan(spans).any():
        middle = (months - season.first_month + 1) % 12 - (season.length - 1) / 2
        inside &= (abs(spans / 31 - season.length) < 0.5) & (abs(middle) < 1)
    elif timeline.frequency == "yr":
        # These may be annual means, unless they are dated as xarray dates a season.
        starts = np.array([axis.seconds[step] == 0 for axis, step in places])
        inside &= starts & (months % 12 + 1 == season.first_month) & (season.first_month == 6)
    if inside.any() and not bounded:
        log.warning(
            "%s: its steps, such as %s, are taken for %s means.",
            *(record.label, name_months(months[inside][:1]), season.name),
        )
    return SeasonSteps(np.flatnonzero(inside), years[inside], np.ones(inside.sum()))


def seasonal_means(
    record: Record, steps: SeasonSteps, years: np.ndarray | None = None
) -> xr.DataArray:
    """Read the mean of each season, a block of time steps at a time. Other steps are not read.

    Parameters
    ----------
    record
        A field on any grid.
    steps
        Its seasons.
    years
        The seasons to read, of which it has at least one; by default all.

    Returns
    -------
    xarray.DataArray
        By `winter`, which is the year of the season's first month, and the axes of the grid.
    """
    wanted = np.flatnonzero(np.isin(steps.years, steps.years if years is None else years))
    labels, length = np.unique(steps.years[wanted]), record.slices()[0].stop
    attrs, means = [], np.empty(0)
    for start in range(0, wanted.size, length):
        part = wanted[start : start + length]
        block = record.read(steps.positions[part])
        if not start:
            with about(record.label):
                grid = Grid.of(block)
            means = np.zeros((labels.size, *grid.shape), np.float32)
        values, edges = block.values, np.flatnonzero(np.diff(steps.years[part])) + 1
        for rows, own in zip(np.split(part, edges), np.split(values, edges), strict=True):
            # einsum sums in double precision without making a copy of the steps.
            row = labels.searchsorted(steps.years[rows[0]])
            means[row] += np.einsum("t,t...", steps.weights[rows], own)
        attrs.append(block.attrs)
    described = record.attrs | as_attribute(corrections(attrs))
    coords, dims = grid.coords | {"winter": labels}, ("winter", *grid.dims)
    return xr.DataArray(means, coords, dims, record.headers[0].name, described)


def read_seasons(
    run: Run, season: Season, years: np.ndarray | None = None
) -> tuple[xr.DataArray, str]:
    """Return a run's seasonal means, as from `seasonal_means`, and its name for messages.

    Parameters
    ----------
    run
        A field on any grid. If a pressure was picked, the means have the attribute `level`, in hPa.
    season
        The months to average.
    years
        The seasons to read, of which it has at least one; by default all.
    """
    with run.record() as record:
        return seasonal_means(record, SeasonSteps.of(record, season), years), record.label


@dataclass(frozen=True)
class Ocean:
    """The events of one run's SST."""

    events: xr.Dataset
    season: str
    """The initials of the months that the index is the mean of."""
    series: xr.DataArray | None
    """The monthly index, unless the files hold only some months."""
    has_maps: bool
    """Whether the files hold maps of the response's season."""
    synthetic: bool


def read_events(
    run: Run, settings: Response, winters: Years | None = None, where_held: bool = False
) -> Ocean:
    """Read an SST index, and classify each year by it.

    Parameters
    ----------
    run
        SST or a ready index. If it holds only the season of the response, the index is of that.
    settings
        Gives the index and the seasons.
    winters
        The first and last year to classify; by default all.
    where_held
        Whether the run may lack some of `winters`. With fewer than 10, all its own are classified.

    Raises
    ------
    TradewindError
        If it is not SST, has fewer than 10 years, or its index does not vary.
    """
    if winters and winters[0] > winters[1]:
        raise TradewindError("the winters are out of order. Give the earlier year first.")
    index, season, series = settings.sst_index, settings.index_months, None
    with run.record() as record:
        label, time = record.label, record.timeline.time
        held = np.unique(month_numbers(xr.DataArray(time, {"time": time})) % 12)
        if held.size < 12:
            classify, season = _of_some_months(record, held, settings)
    if held.size == 12:
        series, _ = read_index(run.member, index, run.variable)
        classify = partial(events_of, series, settings)
    with about(label):
        if winters and where_held:
            own = classify(None).winter.sel(winter=slice(*winters)).values
            winters = (own[0], own[-1]) if own.size >= FEWEST_WINTERS else None
        events = classify(winters).sel(winter=slice(*winters or (None,)))
        if not events["index"].attrs["threshold"] >= QUIET:
            raise TradewindError(
                f"its {index.label} does not vary, so it has no events. Use other SST."
            )
    months = settings.months
    has_maps = _is_map(record) and (
        season == months or months.locate(held)[1].sum() == months.length
    )
    return Ocean(events, season.name, series, has_maps, "synthetic" in record.attrs)


def _is_map(record: Record) -> bool:
    grid = record.headers[0].grid
    return grid is not None and grid.points[0].size > 1


def _of_some_months(
    record: Record, held: np.ndarray, settings: Response
) -> tuple[Callable[[Years | None], xr.Dataset], Season]:
    """Read a record of only the calendar months `held`. Return its classifier and its season."""
    season = settings.index_months
    mean = settings.sst_index.of if _is_map(record) else xr.DataArray.squeeze
    series = concatenate([about(record.label)(mean)(block) for block in record.blocks()])
    if season.name == "NDJ" and _SMOOTHED.locate(held)[1].sum() == _SMOOTHED.length:
        complete = SeasonSteps.of(record, _SMOOTHED).years
        months = month_starts(np.arange(12 * complete[0] + 9, 12 * complete[-1] + 14))
        return partial(events_of, monthly(series).reindex(time=months), settings), season
    if not settings.index_season:
        season = settings.months
    steps = SeasonSteps.of(record, season)
    if season != settings.index_months:
        log.warning("%s: lacks October or November, so the index is that of DJF.", record.label)
    years, year = np.unique(steps.years, return_inverse=True)
    means = np.bincount(year, steps.weights * series.values[steps.positions])
    years = years + years_ahead(season, settings.months)
    return partial(events_of_means, xr.DataArray(means, {"winter": years})), season
