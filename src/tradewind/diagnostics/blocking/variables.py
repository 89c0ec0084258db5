"""The names, meanings and units of blocking results, in a command's output and in a release."""

import xarray as xr

from tradewind.climate.descriptions import Descriptions, described

SUMMARY_VARIABLES = {
    "year": ("year of the season's first month", "1"),
    "hemisphere": ("hemisphere", ""),
    "sector": ("sector", ""),
    "sector_name": ("sector", ""),
    "frequency": ("share of days blocked", "%"),
    "hemisphere_frequency": ("share of days blocked, area mean from 50 to 80 degrees", "%"),
    "sector_frequency": ("share of days blocked, area mean from 50 to 80 degrees", "%"),
    "threshold": ("threshold anomaly for blocking", "m"),
    "hemisphere_threshold": ("each hemisphere's threshold anomaly for blocking", "m"),
}
EVENT_VARIABLES = {
    "event": ("blocking event, in order of onset", "1"),
    "start": ("first day of the event", ""),
    "end": ("last day of the event", ""),
    "duration": ("days from the first to the last, both included", "d"),
    "days_counted": ("days of the event that lie in the season", "d"),
    "size": ("area of the event, mean over its days", "km2"),
    "mean_intensity": ("area-weighted mean anomaly, mean over the event's days", "m"),
    "peak_intensity": ("highest anomaly of any cell and day of the event", "m"),
    "centre_lat": ("latitude of the centre, mean over the event's days", "degrees"),
    "centre_lon": ("longitude east of the centre, mean over the event's days", "degrees"),
    "sector": ("sector that holds that centre", ""),
    "truncated": ("1 if the event meets an end of the record or a gap, so may be longer", "1"),
}
TRACK_VARIABLES = {
    "track_event": ("event that this day belongs to", "1"),
    "track_time": ("day of the event", ""),
    "track_lat": ("latitude of the centre, weighted by anomaly and area", "degrees"),
    "track_lon": ("longitude east of the centre, weighted by anomaly and area", "degrees"),
    "track_size": ("area of the event on this day", "km2"),
    "track_intensity": ("area-weighted mean anomaly on this day", "m"),
    "track_peak": ("highest anomaly on this day", "m"),
}
_RUN_VARIABLES = {
    "run": ("experiment of the event, or observed", ""),
    "member": ("ensemble member of the event", ""),
    "winter": ("year in which the event's winter began", "1"),
    "phase": ("ENSO phase of that winter: 1 El Nino, -1 La Nina", "1"),
}
_TABLE: Descriptions = _RUN_VARIABLES | EVENT_VARIABLES | TRACK_VARIABLES
_STATISTICS: Descriptions = {
    "run": ("experiment, or observed", ""),
    "basis": ("whose threshold was applied: the run's own or the reanalysis'", ""),
    "phase": ("ENSO phase of the winters", ""),
    "sector": ("sector that holds the event's mean centre", ""),
    "class": ("duration of the event in days", ""),
    "size": ("area of the event, mean over its days", "km2"),
    "intensity": ("area-weighted mean anomaly, mean over the event's days", "m"),
    "share": ("share of the events within a contour", "%"),
    "threshold": ("the run's own threshold anomaly for blocking, mean over members", "m"),
    "hemisphere": ("hemisphere", ""),
    "hemisphere_threshold": ("the run's own threshold in each hemisphere, mean over members", "m"),
    "climatology": ("years of the climatology that anomalies are taken from", ""),
    "winters": ("number of winters, mean over members", "1"),
    "frequency": ("share of winter days blocked: DJF in the north, JJA in the south", "%"),
    "response": ("share of winter days blocked, El Nino minus La Nina", "%"),
    "bias": ("share of winter days blocked minus observed; on shared winters if forced", "%"),
    "count": ("number of events with a day in winter, mean over members", "1"),
    "count_per_winter": ("number of those events in a winter", "1"),
    "mean_size": ("mean size of those events", "km2"),
    "mean_intensity": ("mean of those events' mean intensities", "m"),
    "peak_intensity": ("mean of those events' peak intensities", "m"),
    "density": ("probability density of those events' intensity and size", "m-1 km-2"),
    "density_level": ("density whose contour holds a share of those events", "m-1 km-2"),
} | {
    f"{name}_{kind}_value": (f"{meaning} of blocking_{name}{note}", "1")
    for name in ("response", "bias")
    for kind, meaning, note in (
        ("p", "two-sided p-value", ""),
        ("q", "false discovery rate", ", over each map"),
        ("pooled_p", "two-sided p-value", ", taking all members' winters as independent"),
    )
}


def for_release(statistics: xr.Dataset, table: xr.Dataset) -> xr.Dataset:
    """Describe and merge the blocking results, with the prefix `blocking_` on every name.

    The prefix keeps their axes apart from those of the rest of the release.

    Parameters
    ----------
    statistics
        The frequency maps and event statistics of all runs.
    table
        The events of all runs, with their `run`, `member`, `winter` and `phase`.
    """
    statistics = described(statistics, _STATISTICS, {"lat": "latitude", "lon": "longitude"})
    statistics = statistics.rename({name: f"blocking_{name}" for name in statistics.variables})
    table = described(table, _TABLE).rename(_release_names())
    return xr.merge([statistics, table], combine_attrs="no_conflicts")


def from_release(release: xr.Dataset) -> xr.Dataset:
    """Return the event table of a release, with the names that `tradewind blocking` uses.

    Parameters
    ----------
    release
        A `pacemaker` release that has the dimension `blocking_event`.
    """
    names = {theirs: ours for ours, theirs in _release_names().items()}
    return release[[name for name in names if name in release.variables]].rename(names)


def _release_names() -> dict[str, str]:
    return {
        name: f"blocking_{'' if name.startswith(('event', 'track_')) else 'event_'}{name}"
        for name in (*_TABLE, "event_day")
    }
