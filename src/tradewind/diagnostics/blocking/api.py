"""`tradewind blocking` for Python users."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import ValidationError

from tradewind.climate import quantities
from tradewind.climate.calendars import Years, name_years
from tradewind.climate.daily import DailyMeans
from tradewind.climate.grids import Grid
from tradewind.climate.reader import Data, open_record
from tradewind.climate.record import Record
from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.contours import Lattice
from tradewind.diagnostics.blocking.days import Days, Season
from tradewind.diagnostics.blocking.detection import detect
from tradewind.diagnostics.blocking.events import release_frame, to_frame
from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.errors import TradewindError
from tradewind.progress import Report
from tradewind.settings import problems
from tradewind.store.metadata import global_attributes

_LARGEST_ANOMALY = 1500
_FEW_YEARS = 10


def blocking(
    height: Data,
    variable: str | None = None,
    *,
    anomaly: bool = False,
    threshold: float | None = None,
    overlap: float = 0.5,
    persistence: int = 5,
    season: str | None = None,
    level: float = 500,
    climatology: Years | None = None,
    progress: Report | None = None,
) -> xr.Dataset:
    """Track blocks: `event_id(time, lat, lon)`, `frequency(lat, lon)` in % and the event table.

    Parameters
    ----------
    height
        Daily or sub-daily height or geopotential: an xarray object, or paths, URLs or patterns.
    anomaly
        The data are anomalies already, and are tracked as they are.
    threshold
        In metres. By default the 90th percentile of winter anomalies from 50 to 80 degrees.
    overlap
        The least share of a contour that the day before or after may cover, if it covers any.
    persistence
        The fewest days of an event.
    season
        Initials of months, such as "DJF". All days are tracked, then cut to complete seasons.
    level
        In hPa, where the data have a pressure axis.
    climatology
        Its first and last year. By default 1980-2009, or all years if the record lacks some.
    """
    if anomaly and climatology:
        raise TradewindError("anomalies need no climatology. Leave out one of the two options.")
    settings = _settings(
        threshold=threshold, overlap=overlap, persistence=persistence, climatology=climatology
    )
    months = None if season is None else Season.named(season)
    notes: set[str] = set()
    with (
        open_record(
            height, variable, None, {"level": level}, quantities.HEIGHT_NAMES, gaps=True
        ) as record,
        _naming(record),
    ):
        days = _days(record, anomaly, level, notes, progress)
        counted = months.complete(days) if months else np.ones(days.time.size, bool)
        anomalies = Anomalies(days) if anomaly else Anomalies.of(days.held(), settings)
        (blocks,) = detect(anomalies, settings, counted)

    if gaps := np.count_nonzero(np.diff(days.numbers) > 1):
        notes.add(f"the record has {gaps} gap(s) in time, which no event crosses")
    if months and (partial := months.years(days)[months.holds(days) & ~counted]).size:
        notes.add(f"the incomplete {months.name} of {name_years(np.unique(partial))} was left out")
    if blocks.unknown.any():
        notes.add(f"{blocks.unknown.sum()} cell(s) lack values, so have no frequency")
    if (years := anomalies.years) and years[1] - years[0] + 1 < _FEW_YEARS:
        notes.add(f"a climatology of under {_FEW_YEARS} years absorbs part of each block")
    return blocks.dataset().assign_attrs(
        global_attributes("Atmospheric blocking", "synthetic" in record.attrs),
        settings=settings.model_dump_json(),
        climatology="{}-{}".format(*years) if years else "none: the input held anomalies",
        season=months.name if months else "all days",
        notes="; ".join(sorted(notes)),
    )


def blocking_events(result: xr.Dataset) -> pd.DataFrame:
    """The event table of `blocking` or of a `pacemaker` release, with each event's track."""
    if "blocking_event" in result.dims:
        return release_frame(result)
    if "track_event" not in result:
        raise TradewindError(
            "this holds no blocking events. Give the result of `blocking`, "
            "or a pacemaker release with daily heights."
        )
    return to_frame(result)


def _settings(**given: object) -> BlockingSettings:
    try:
        return BlockingSettings.model_validate(given)
    except ValidationError as error:
        raise TradewindError(f"{problems(error)}.") from None


@contextmanager
def _naming(record: Record) -> Iterator[None]:
    """Name the record in an error, unless the reader has named one of its files."""
    try:
        yield
    except TradewindError as error:
        if str(error).startswith(tuple(header.label for header in record.headers)):
            raise
        raise TradewindError(f"{record.label}: {error}") from error


def _days(
    record: Record, anomaly: bool, level: float, notes: set[str], progress: Report | None
) -> Days:
    if empty := record.trim():
        notes.add(f"{empty} step(s) without values at the ends were left out")
    sample = record.read(slice(0, 1))
    grid = Grid.of(sample)
    means = DailyMeans(record)
    Lattice(grid)  # refuses a grid before the record is read
    scale = _metres_per_unit(sample, anomaly, level, notes)
    if means.incomplete:
        notes.add(f"{means.incomplete} day(s) that lack a step were left out")

    def read(days: slice) -> np.ndarray:
        maps = means.read(days)
        notes.update(means.corrections)
        if progress:
            progress(days.stop, means.time.size)
        return maps if scale == 1 else maps * np.float32(scale)

    return Days(xr.DataArray(means.time, {"time": means.time}), grid, means.parts, read)


def _metres_per_unit(sample: xr.DataArray, anomaly: bool, level: float, notes: set[str]) -> float:
    """The factor to metres, after checking that a map is what the options say it is."""
    name, scale = sample.name, quantities.metres_per_unit(sample)
    if "units" not in sample.attrs:
        scale = 1.0
        notes.add(f"'{name}' has no units and was read as metres")
    if scale is None or sample.ndim != 3:
        raise TradewindError(
            f"'{name}' is no height or geopotential (its units are '{sample.attrs.get('units')}'). "
            "Name another with --variable, or set its units to m or m2 s-2."
        )
    typical, largest = float(sample.median()) * scale, float(abs(sample).max()) * scale
    if anomaly and largest > _LARGEST_ANOMALY:
        raise TradewindError(
            f"'{name}' reaches {largest:.0f} m, which is no anomaly. "
            "Leave out --anomaly, or correct its units."
        )
    standard = 44_331 * (1 - (max(level, 0) / 1013.25) ** 0.1903)
    if not anomaly and abs(typical) > 200 and abs(typical - standard) > 0.2 * standard + 300:
        raise TradewindError(
            f"'{name}' is about {typical:.0f} m, but {level:g} hPa lies near {standard:.0f} m. "
            "Correct its units, or give its pressure with --level."
        )
    return scale
