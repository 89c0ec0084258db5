"""The table of events and their tracks."""

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.climate.regions import Box
from tradewind.teleconnection.blocking.tracker import Tracks, bearing

SECTORS = (Box("Pacific", 30, 90, 120, 240), Box("Euro-Atlantic", 30, 90, 300, 60))
EVENT_VARIABLES = {
    "start": ("first day of the event", None),
    "end": ("last day of the event", None),
    "duration": ("days from the first to the last, both included", "d"),
    "days_counted": ("days of the event that lie in the season", "d"),
    "size": ("area of the event, mean over its days", "km2"),
    "mean_intensity": ("area-weighted mean anomaly, mean over the event's days", "m"),
    "peak_intensity": ("highest anomaly of any cell and day of the event", "m"),
    "centre_lat": ("latitude of the centre, mean over the event's days", "degrees"),
    "centre_lon": ("longitude east of the centre, mean over the event's days", "degrees"),
    "sector": ("sector that holds that centre", None),
    "truncated": ("1 if the event meets an end of the record or a gap, so may be longer", "1"),
}
TRACK_VARIABLES = {
    "track_event": ("event that this day belongs to", "1"),
    "track_time": ("day of the event", None),
    "track_lat": ("latitude of the centre, weighted by anomaly and area", "degrees"),
    "track_lon": ("longitude east of the centre, weighted by anomaly and area", "degrees"),
    "track_size": ("area of the event on this day", "km2"),
    "track_intensity": ("area-weighted mean anomaly on this day", "m"),
    "track_peak": ("highest anomaly on this day", "m"),
}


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
    table = xr.Dataset(coords={"event": mean.index.to_numpy(np.int32)})
    table.event.attrs["long_name"] = "blocking event, in order of onset"
    for dim, values, described in (
        ("event", columns, EVENT_VARIABLES),
        ("event_day", track, TRACK_VARIABLES),
    ):
        for name, (long_name, units) in described.items():
            attrs = {"long_name": long_name} | ({"units": units} if units else {})
            table[name] = dim, np.asarray(values[name]), attrs
    return table, labels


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
    return frame
