"""The table of events and their tracks."""

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.climate.descriptions import described
from tradewind.climate.regions import Box
from tradewind.diagnostics.blocking import variables
from tradewind.diagnostics.blocking.tracker import Tracks, bearing

SECTORS = (Box("Pacific", 30, 90, 120, 240), Box("Euro-Atlantic", 30, 90, 300, 60))


def tabulate(
    tracks: Tracks, time: np.ndarray, counted: np.ndarray
) -> tuple[xr.Dataset, np.ndarray]:
    """The events with any `counted` step, each described over its whole life.

    Returns
    -------
    The table along `event` with the tracks along `event_day`, and the number in that table of
    each of the tracker's events.
    """
    life, days = tracks.life, tracks.days
    listed = np.bincount(life.event, counted[life.step], minlength=1) > 0
    labels = (listed.cumsum() * listed).astype(np.int32)
    life = life[listed[life.event]]
    lon = np.radians(life.lon)
    life = life.assign(
        event=labels[life.event], counted=counted[life.step], x=np.cos(lon), y=np.sin(lon)
    )
    events = life.groupby("event")
    mean, first, last = events.mean(), events.step.min().to_numpy(), events.step.max().to_numpy()
    lat, lon = mean.lat.to_numpy(), bearing(mean.x.to_numpy(), mean.y.to_numpy())
    sectors = [box.holds(lat, lon) for box in SECTORS]
    whole = np.isin(days[first] - 1, days) & np.isin(days[last] + 1, days)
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
        "sector": np.select(sectors, [box.name for box in SECTORS], "other"),
        "truncated": (~whole).astype(np.int8),
    }
    track = {"track_event": life.event, "track_time": time[life.step]}
    track |= {f"track_{key}": life[key] for key in ("lat", "lon", "size", "intensity", "peak")}
    table = xr.Dataset(
        {name: ("event", np.asarray(values)) for name, values in columns.items()}
        | {name: ("event_day", np.asarray(values)) for name, values in track.items()},
        {"event": mean.index.to_numpy(np.int32)},
    )
    return described(table, variables.EVENT_VARIABLES | variables.TRACK_VARIABLES), labels


def iso_days(time: np.ndarray) -> np.ndarray:
    """Days of any calendar as YYYY-MM-DD."""
    return time.astype(str).astype("U10")


def to_frame(table: xr.Dataset) -> pd.DataFrame:
    """One row an event. `track` lists its daily centres, as longitude and latitude."""
    names = [name for name, values in table.data_vars.items() if values.dims == ("event",)]
    frame = table[names].reset_coords(drop=True).to_pandas()
    for name in ("start", "end"):
        frame[name] = iso_days(table[name].values)
    centres = zip(table.track_lon.values.tolist(), table.track_lat.values.tolist(), strict=True)
    points = pd.Series([f"{lon:.2f} {lat:.2f}" for lon, lat in centres], dtype=object)
    frame["track"] = points.groupby(table.track_event.values).agg("; ".join)
    return frame.assign(synthetic=True) if "synthetic" in table.attrs else frame


def release_frame(release: xr.Dataset) -> pd.DataFrame:
    """The same for all runs of a `pacemaker` release."""
    return to_frame(variables.from_release(release))
