"""Joining the blocks of an ensemble's members into one result."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from tradewind.climate.members import Member, stack_members
from tradewind.diagnostics.blocking.detection import lazy_maps
from tradewind.diagnostics.blocking.events import concat_events
from tradewind.diagnostics.blocking.variables import EVENT_VARIABLES, TRACK_VARIABLES
from tradewind.errors import TradewindError


def stack(results: Sequence[xr.Dataset], members: Sequence[Member]) -> xr.Dataset:
    """Stack the maps and thresholds along `member`, and join the event tables.

    Events are numbered through all members, and `event_member` says whose each one is. `event_id`
    stays lazy, and is -1 on the days that a member lacks.

    Parameters
    ----------
    results
        The result of each member. If there is only one, it is returned as it is.
    members
        What `open_members` yielded.

    Raises
    ------
    TradewindError
        If the members differ in their grid or calendar.
    """
    if len(results) == 1:
        return results[0]
    for result, member in zip(results, members, strict=True):
        if result.time.dt.calendar != results[0].time.dt.calendar:
            raise TradewindError(
                f"{members[0].files[0][0]} and {member.files[0][0]} differ in their calendar. "
                "Give members of one model."
            )
    summaries = [r.drop_dims(["event", "event_day"]).drop_vars("event_id") for r in results]
    stacked = stack_members(summaries, members)
    table = concat_events([result[[*EVENT_VARIABLES, *TRACK_VARIABLES]] for result in results])
    counts = [result.event.size for result in results]
    about = {"long_name": "ensemble member of the event"}
    table["event_member"] = ("event", stacked.member.values.repeat(counts), about)
    steps = [result.indexes["time"].get_indexer(stacked.indexes["time"]) for result in results]
    maps = _MemberMaps([r.event_id.variable for r in results], steps, np.cumsum([0, *counts]))
    notes = {note for result in results for note in result.notes.split("; ") if note}
    if any((own < 0).any() for own in steps):
        notes.add("the members cover different days, and event_id is -1 on those that one lacks")
    return (
        stacked.assign(table.data_vars)
        .assign(event_id=lazy_maps(maps, ("member", "time", "lat", "lon")))
        .assign_attrs(
            climatology="; ".join(dict.fromkeys(result.climatology for result in results)),
            notes="; ".join(sorted(notes)),
        )
    )


class _MemberMaps(BackendArray):
    """The members' lazy `event_id` on one time axis. `steps` is -1 where a member lacks the day."""

    def __init__(
        self, maps: list[xr.Variable], steps: list[np.ndarray], earlier_events: np.ndarray
    ) -> None:
        self._maps, self._steps, self._earlier_events = maps, steps, earlier_events
        self.shape, self.dtype = (len(maps), steps[0].size, *maps[0].shape[1:]), maps[0].dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._draw)

    def _draw(self, key: tuple) -> np.ndarray:
        picked = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        members, days, *cells = map(np.atleast_1d, picked)
        maps = np.full((members.size, days.size, *map(len, cells)), -1, self.dtype)
        for out, member in zip(maps, members, strict=True):
            steps = self._steps[member][days]
            if (held := steps >= 0).any():
                own = self._maps[member][steps[held], key[2], key[3]].values
                own = own.reshape(-1, *out.shape[1:])
                out[held] = own + (own > 0) * self.dtype.type(self._earlier_events[member])
        return maps.reshape([size for part in picked for size in part.shape])
