"""The table of events and their tracks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.climate.descriptions import described
from tradewind.diagnostics.blocking import variables
from tradewind.diagnostics.blocking.hemispheres import NORTH, SOUTH, hemisphere_index
from tradewind.diagnostics.blocking.tracker import Tracks, bearing

_SECTORS = NORTH.sectors + SOUTH.sectors


def tabulate(
    tracks: Tracks, time: np.ndarray, counted: np.ndarray
) -> tuple[xr.Dataset, np.ndarray]:
    """Describe each event that includes a counted step, over its entire life.

    Parameters
    ----------
    tracks
        The tracker's result.
    time
        The date, or any other label, of each time step of the record.
    counted
        A mask, by (hemisphere, time), of the steps that the results cover. An event belongs to
        the hemisphere of its mean centre.

    Returns
    -------
    table
        The events along `event` and their tracks along `event_day`, as `variables` describes them.
    labels
        The number in that table of each of the tracker's events, or 0 if it is not listed.
    """
    life, days = tracks.life, tracks.days
    hemisphere = hemisphere_index(np.bincount(life.event, life.lat)[life.event], len(counted))
    life = life.assign(counted=counted[hemisphere, life.step])
    listed = np.bincount(life.event, life.counted, minlength=1) > 0
    # Renumber the listed events from 1. The others get 0, like an unblocked cell.
    labels = (listed.cumsum() * listed).astype(np.int32)
    life = life[listed[life.event]]
    # Longitudes are averaged as points on a circle, so that an event can cross the seam.
    lon = np.radians(life.lon)
    life = life.assign(event=labels[life.event], x=np.cos(lon), y=np.sin(lon))
    events = life.groupby("event")
    mean, first, last = events.mean(), events.step.min().to_numpy(), events.step.max().to_numpy()
    lat, lon = mean.lat.to_numpy(), bearing(mean.x.to_numpy(), mean.y.to_numpy())
    sectors = [box.holds(lat, lon) for box in _SECTORS]
    complete = np.isin(days[first] - 1, days) & np.isin(days[last] + 1, days)
    columns = {
        "start": time[first],
        "end": time[last],
        "duration": (last - first + 1).astype(np.int32),
        "days_counted": events.counted.sum().astype(np.int32),
        "size": mean["size"],
        "mean_intensity": mean.intensity,
        "peak_intensity": events.peak.max(),
        "centre_lat": lat,
        "centre_lon": lon,
        "sector": np.select(sectors, [box.name for box in _SECTORS], "other"),
        "truncated": (~complete).astype(np.int8),
    }
    track = {"track_event": life.event, "track_time": time[life.step]}
    track |= {f"track_{key}": life[key] for key in ("lat", "lon", "size", "intensity", "peak")}
    table = xr.Dataset(
        {name: ("event", np.asarray(values)) for name, values in columns.items()}
        | {name: ("event_day", np.asarray(values)) for name, values in track.items()},
        {"event": mean.index.to_numpy(np.int32)},
    )
    return described(table, variables.EVENT_VARIABLES | variables.TRACK_VARIABLES), labels


def concat_events(tables: Sequence[xr.Dataset]) -> xr.Dataset:
    """Join tables of events, and renumber the events from 1.

    Parameters
    ----------
    tables
        Event tables with the same variables, all along `event` or `event_day`.
    """
    columns = {
        name: (column.dims, np.concatenate([table[name].values for table in tables]), column.attrs)
        for name, column in tables[0].variables.items()
    }
    duration = columns["duration"][1]
    numbers = np.arange(1, duration.size + 1, dtype=np.int32)
    for name, values in (("event", numbers), ("track_event", numbers.repeat(duration))):
        columns[name] = (columns[name][0], values, columns[name][2])
    return xr.Dataset(columns)


def iso_days(time: np.ndarray) -> np.ndarray:
    """Format dates as YYYY-MM-DD.

    Parameters
    ----------
    time
        datetime64 values, or cftime dates of any calendar.
    """
    return time.astype(str).astype("U10")


def to_frame(table: xr.Dataset) -> pd.DataFrame:
    """Return one row for each event. `track` lists its daily centres as "lon lat; lon lat".

    Parameters
    ----------
    table
        An event table, with the variable names that `tabulate` gives.
    """
    names = [name for name, values in table.data_vars.items() if values.dims == ("event",)]
    frame = table[names].reset_coords(drop=True).to_pandas()
    for name in ("start", "end"):
        frame[name] = iso_days(table[name].values)
    centres = zip(table.track_lon.values.tolist(), table.track_lat.values.tolist(), strict=True)
    points = pd.Series([f"{lon:.2f} {lat:.2f}" for lon, lat in centres], dtype=object)
    frame["track"] = points.groupby(table.track_event.values).agg("; ".join)
    if "event_member" in frame:
        frame.insert(0, "member", frame.pop("event_member"))
        frame = frame[np.isin(frame.member, table.member)]  # the user may have selected some
    return frame.assign(synthetic=True) if "synthetic" in table.attrs else frame


def release_frame(release: xr.Dataset) -> pd.DataFrame:
    """Return the events of all runs of a release, in the form of `to_frame`.

    Parameters
    ----------
    release
        A `pacemaker` release that has the dimension `blocking_event`.
    """
    return to_frame(variables.from_release(release))
