"""From daily anomalies to blocked cells, their frequency and the event table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.contours import Lattice
from tradewind.diagnostics.blocking.days import Days
from tradewind.diagnostics.blocking.events import tabulate
from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.diagnostics.blocking.tracker import Tracker, Tracks


@dataclass(frozen=True, eq=False)
class Blocks:
    """The blocks that one threshold finds in a record."""

    days: Days
    threshold: float
    tracks: Tracks
    counted: np.ndarray
    """A mask of the time steps that the results cover. All steps were tracked."""
    unknown: np.ndarray
    """A mask, by (lat, lon), of the cells that lack a value on a counted step."""

    def dataset(self) -> xr.Dataset:
        """Return the event table, `frequency` in %, `threshold` in m, and a lazy `event_id`."""
        table, labels = tabulate(self.tracks, self.days.time.values, self.counted)
        steps = np.flatnonzero(self.counted)
        blocked = self.tracks.blocked_days(steps)
        frequency = np.where(self.unknown, np.nan, 100 * blocked / steps.size)
        # xarray's own wrappers make the array lazy, as if it came from a file.
        maps: Any = indexing.LazilyIndexedArray(_Maps(self.tracks, steps, labels))
        time = ("time", self.days.time.values[self.counted], {"standard_name": "time"})
        return table.assign_coords({"time": time, **self.days.grid.coords}).assign(
            event_id=xr.Variable(
                ("time", "lat", "lon"),
                indexing.MemoryCachedArray(indexing.CopyOnWriteArray(maps)),
                {"long_name": "event that blocks the cell, or 0", "units": "1"},
            ),
            frequency=xr.Variable(
                ("lat", "lon"), frequency, {"long_name": "share of days blocked", "units": "%"}
            ),
            threshold=xr.Variable(
                (), self.threshold, {"long_name": "threshold anomaly for blocking", "units": "m"}
            ),
        )


def detect(
    anomalies: Anomalies,
    settings: BlockingSettings,
    counted: np.ndarray,
    other_thresholds: Sequence[float] = (),
) -> list[Blocks]:
    """Track blocks under one or more thresholds, all in the same pass over the record.

    Parameters
    ----------
    anomalies
        The daily anomalies.
    settings
        Gives the record's own threshold or its percentile, the overlap and the persistence.
    counted
        A mask of the time steps that the results cover, such as complete winters.
    other_thresholds
        More thresholds in m, such as that of a reanalysis.

    Returns
    -------
    list
        The blocks under the record's own threshold, then those under each of the others.
    """
    days, lattice = anomalies.days, Lattice(anomalies.days.grid)
    own = settings.threshold or anomalies.threshold(settings.percentile)
    trackers = {
        level: Tracker(lattice, days.numbers, level, settings.overlap, settings.persistence)
        for level in (own, *other_thresholds)
    }
    unknown = np.zeros(days.grid.shape, bool)
    for steps, maps in anomalies.blocks():
        # The minimum is a quick test for any NaN, and most blocks have none.
        if np.isnan(maps.min()):
            unknown |= np.isnan(maps[counted[steps]]).any(axis=0)
        for tracker in trackers.values():
            tracker.add(steps, maps)
    found = {level: tracker.finish() for level, tracker in trackers.items()}
    return [Blocks(days, at, found[at], counted, unknown) for at in (own, *other_thresholds)]


class _Maps(BackendArray):
    """`event_id`, computed when it is indexed. A century at one degree would take 10 GB."""

    def __init__(self, tracks: Tracks, steps: np.ndarray, labels: np.ndarray) -> None:
        self._tracks, self._steps, self._labels = tracks, steps, labels
        self.shape, self.dtype = (steps.size, *tracks.lattice.grid.shape), labels.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._draw)

    def _draw(self, key: tuple) -> np.ndarray:
        steps, cells = self._steps[key[0]], (slice(None), *key[1:])
        one_map = np.broadcast_to(0, (1, *self.shape[1:]))
        if one_map[cells].shape == one_map.shape and not any(np.ndim(part) for part in key[1:]):
            maps = self._tracks.maps(np.atleast_1d(steps), self._labels)[cells]
        else:
            # Only part of each map is wanted, so draw a few at a time and keep just that part.
            batches = np.array_split(np.atleast_1d(steps), steps.size * one_map.size // 2**22 + 1)
            parts = [self._tracks.maps(some, self._labels)[cells].copy() for some in batches]
            maps = np.concatenate(parts)
        return maps if steps.ndim else maps[0]
