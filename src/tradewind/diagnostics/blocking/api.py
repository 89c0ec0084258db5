"""`tradewind blocking` for Python users."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import ValidationError

from tradewind.climate.calendars import Years, name_years
from tradewind.climate.daily import DailyMeans
from tradewind.climate.descriptions import described
from tradewind.climate.grids import Grid
from tradewind.climate.heights import scale_to_metres
from tradewind.climate.members import Member, open_members
from tradewind.climate.quantities import HEIGHT_NAMES
from tradewind.climate.reader import Data, Selection, Stamps, open_record
from tradewind.climate.record import Record
from tradewind.climate.selection import find_axis
from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.contours import Lattice
from tradewind.diagnostics.blocking.days import Days, UnsuitableRecordError
from tradewind.diagnostics.blocking.detection import Blocks, detect
from tradewind.diagnostics.blocking.ensemble import stack
from tradewind.diagnostics.blocking.events import release_frame, to_frame
from tradewind.diagnostics.blocking.hemispheres import (
    NORTH,
    area_means,
    counted_days,
    hemispheres_of,
)
from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.diagnostics.blocking.variables import SUMMARY_VARIABLES
from tradewind.errors import TradewindError, about
from tradewind.progress import Report
from tradewind.settings import problems
from tradewind.store.metadata import global_attributes
from tradewind.store.provenance import recorded

_FEW_YEARS = 10
_DEFAULTS = BlockingSettings()


@recorded("height")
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
    select: Selection | None = None,
    stamps: Stamps | None = None,
) -> xr.Dataset:
    r"""Find and track atmospheric blocks in daily geopotential height, as ConTrack defines them.

    Parameters
    ----------
    height
        Daily or sub-daily height or geopotential: an xarray object, or paths, URLs or patterns.
    variable
        The variable to read. It is needed only if the data hold several candidates.
    anomaly
        Whether the data are anomalies already, in which case they are tracked unchanged.
    threshold
        The smallest anomaly of a blocked cell, in m. By default each hemisphere's 90th
        percentile of winter anomalies from 50 to 80 degrees.
    overlap
        The smallest fraction of a contour that the contours of the day before or after must cover,
        if they cover any of it.
    persistence
        The shortest event, in days.
    season
        Initials of months, such as "DJF", or "winter", "spring", "summer" or "autumn" for each
        hemisphere's own. All days are tracked, then cut to complete seasons.
    level
        The pressure level in hPa. It is selected if the data have a pressure axis.
    climatology
        The first and last year of a fixed climatology. By default the climatology follows the slow
        change, so that warming does not count as blocks.
    progress
        Called with the number of days read and their total. A long record is read up to three
        times.
    select
        A label for each axis to pick along, such as ``{"member": "r2i1p1f1"}``.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.

    Returns
    -------
    xarray.Dataset
        `event_id(time, lat, lon)`, `frequency(lat, lon)` and its area means in %, the thresholds
        in m, and the event table along `event` and `event_day`. The attribute `notes` lists what
        was left out or assumed. An ensemble's maps and thresholds have the axis `member`, and its
        events have an `event_member`. Each member has its own climatology and thresholds.

    Raises
    ------
    TradewindError
        If an option is invalid, or the data are not daily heights on a regular grid.

    Notes
    -----
    A contour $C_t$ is a connected area whose anomaly reaches the threshold on day $t$. With $B$ the
    contours of the day before, and likewise those of the day after, it is kept if they do not
    overlap it or

    $$
    \mathrm{area}(C_t \cap B) \ge \mathrm{overlap} \cdot \mathrm{area}(C_t)
    $$

    A block is a chain of overlapping contours that lasts at least `persistence` days.

    References
    ----------
    Schwierz, Croci-Maspoli and Davies (2004), Geophys. Res. Lett. 31, L06125.

    Steinfeld (2020), ConTrack, https://github.com/steidani/ConTrack.

    Examples
    --------
    >>> result = tradewind.blocking("z500.*.nc", season="DJF")
    >>> result.frequency.dims, int(result.duration.min()) >= 5
    (('lat', 'lon'), True)
    """
    if anomaly and climatology:
        raise TradewindError("anomalies need no climatology. Leave out --anomaly or --climatology.")
    try:
        settings = BlockingSettings(
            threshold=threshold, overlap=overlap, persistence=persistence, climatology=climatology
        )
    except ValidationError as error:
        raise TradewindError(f"{problems(error)}.") from None
    if season is not None:
        NORTH.season(season)  # rejects a wrong name before any file is read

    def of_member(member: Member) -> xr.Dataset:
        pressure = _selected_level(member) or level
        with open_record(member, variable, None, {"level": pressure}, HEIGHT_NAMES, True) as record:
            blocks, attrs = _track(record, settings, season, pressure, anomaly, progress=progress)
        return blocks.dataset().assign_attrs(attrs)

    with open_members(height, variable, select, HEIGHT_NAMES, stamps) as members:
        return stack([of_member(member) for member in members], members)


def seasonal_blocking(
    record: Record,
    *,
    season: str = "winter",
    level: float = 500,
    settings: BlockingSettings = _DEFAULTS,
    thresholds: Mapping[str, float] | None = None,
) -> xr.Dataset:
    """Return the blocking frequency of each season of one member, as a map and as area means.

    Parameters
    ----------
    record
        Daily or sub-daily heights on a regular grid.
    season
        As for `blocking`. "winter" is DJF in the north and JJA in the south.
    level
        The pressure at which the heights lie, in hPa.
    settings
        The definition of a block.
    thresholds
        In m, for "north" and "south", such as those of a reference. By default the member's own.

    Returns
    -------
    xarray.Dataset
        `frequency(year, lat, lon)`, `hemisphere_frequency(year, hemisphere)` and
        `sector_frequency(year, sector)` in %, and `threshold(hemisphere)` in m. A season has the
        year of its first month, and is missing in a hemisphere where it is incomplete.

    Raises
    ------
    TradewindError
        If the data are not daily heights on a regular grid, or hold no complete season.
    """
    blocks, attrs = _track(record, settings, season, level, thresholds=thresholds)
    result = blocks.by_year(season)
    result.update(
        xr.concat([area_means(each) for each in result.frequency.drop_vars("year")], "year")
    )
    return described(result, SUMMARY_VARIABLES).assign_attrs(attrs)


def blocking_events(result: xr.Dataset) -> pd.DataFrame:
    """Return the event table as a DataFrame, with one row for each event and its track.

    Parameters
    ----------
    result
        The result of `blocking`, or a `pacemaker` release that tracked daily heights.

    Returns
    -------
    pandas.DataFrame
        Each event's dates, `duration` in days, `size` in km2, intensities in m, centre and `track`.

    Examples
    --------
    >>> events = tradewind.blocking_events(tradewind.blocking("z500.*.nc"))
    >>> longest = events.sort_values("duration").iloc[-1]
    >>> len(longest.track.split("; ")) == int(longest.duration)
    True
    """
    if "blocking_event" in result.dims:
        return release_frame(result)
    if "track_event" not in result:
        raise TradewindError(
            "this dataset has no blocking events. Pass the result of `blocking`, "
            "or a pacemaker release with daily heights."
        )
    return to_frame(result)


def _selected_level(member: Member) -> float | None:
    """Return the pressure in hPa that `select` picks, under any name of the vertical axis."""
    for field in member.files[0][1].values():
        vertical = find_axis(field, "level")
        for name, label in member.select.items():
            if vertical is not None and name.lower() in ("level", str(vertical.name).lower()):
                with suppress(ValueError):  # the reader will name the labels that there are
                    return float(label)
    return None


def _track(
    record: Record,
    settings: BlockingSettings,
    season: str | None,
    level: float,
    anomaly: bool = False,
    thresholds: Mapping[str, float] | None = None,
    progress: Report | None = None,
) -> tuple[Blocks, dict[str, str]]:
    """Return the blocks of one member, and the attributes of a result."""
    notes: set[str] = set()
    days = _days(record, anomaly, level, notes, progress)
    # These steps also read the files, and the reader's errors already name the file at fault.
    try:
        counted = counted_days(days, season)
        anomalies = Anomalies(days) if anomaly else Anomalies.of(days.held(), settings)
        (blocks,) = detect(anomalies, settings, counted, [thresholds or {}])
    except UnsuitableRecordError as error:
        raise TradewindError(f"{record.label}: {error}") from error

    if gaps := np.count_nonzero(np.diff(days.numbers) > 1):
        notes.add(f"the record has {gaps} gap(s) in time, which no event crosses")
    names = {}
    for hemisphere, kept in zip(hemispheres_of(days.grid.lat), counted, strict=True):
        if season is None:
            continue
        months = hemisphere.season(season)
        names[months.name] = f"{months.name} in the {hemisphere.name}"
        if not kept.any():
            notes.add(f"the {hemisphere.name} has no complete {months.name}, and so no frequency")
        elif (partial := np.unique(months.years(days)[months.holds(days) & ~kept])).size:
            notes.add(f"the incomplete {months.name} of {name_years(partial)} was left out")
    if blocks.unknown.any():
        notes.add(f"{blocks.unknown.sum()} cell(s) lack values and so have no frequency")
    climatology = anomalies.climatology
    if climatology and climatology.years[1] - climatology.years[0] + 1 < _FEW_YEARS:
        notes.add(f"a climatology of under {_FEW_YEARS} years weakens the blocks' anomalies")
    return blocks, global_attributes("Atmospheric blocking", "synthetic" in record.attrs) | {
        "settings": settings.model_dump_json(),
        "climatology": str(climatology or "none: the input held anomalies"),
        "season": ", ".join(names.values() if len(names) > 1 else names) or "all days",
        "notes": "; ".join(sorted(notes | blocks.notes)),
    }


def _days(
    record: Record, anomaly: bool, level: float, notes: set[str], progress: Report | None
) -> Days:
    """Check the record and wrap it as daily maps in m. What was assumed is added to `notes`."""
    if empty := record.trim():
        notes.add(f"{empty} step(s) without values at the ends were left out")
    sample = record.read(slice(0, 1))
    with about(record.label):
        grid, means = Grid.of(sample), DailyMeans(record)
        Lattice(grid)  # rejects an unusable grid before the whole record is read
        scale = scale_to_metres(sample, anomaly, level)
    if "units" not in sample.attrs:
        notes.add(f"'{sample.name}' has no units and was read as metres")
    if means.incomplete:
        notes.add(f"{means.incomplete} day(s) that lack a step were left out")

    def read(days: slice) -> np.ndarray:
        maps = means.read(days)
        notes.update(means.corrections)
        if progress:
            progress(days.stop, means.time.size)
        return maps if scale == 1 else maps * np.float32(scale)

    return Days(xr.DataArray(means.time, {"time": means.time}), grid, means.parts, read)
