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
    """What one threshold finds in a record."""

    days: Days
    threshold: float
    tracks: Tracks
    counted: np.ndarray
    """The steps that results are cut to. All steps were tracked."""
    unknown: np.ndarray
    """The cells that lack a value on a counted step."""

    def dataset(self) -> xr.Dataset:
        """The event table, `frequency`, and `event_id`, whose maps are drawn when they are read."""
        table, labels = tabulate(self.tracks, self.days.time.values, self.counted)
        steps = np.flatnonzero(self.counted)
        blocked = self.tracks.blocked_days(steps)
        frequency = np.where(self.unknown, np.nan, 100 * blocked / steps.size)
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
                (), self.threshold, {"long_name": "least anomaly of a blocked cell", "units": "m"}
            ),
        )


def detect(
    anomalies: Anomalies,
    settings: BlockingSettings,
    counted: np.ndarray,
    other_thresholds: Sequence[float] = (),
) -> list[Blocks]:
    """Track under the record's own threshold and then each other one, in one reading."""
    days, lattice = anomalies.days, Lattice(anomalies.days.grid)
    own = settings.threshold or anomalies.threshold(settings.percentile)
    trackers = {
        level: Tracker(lattice, days.numbers, level, settings.overlap, settings.persistence)
        for level in (own, *other_thresholds)
    }
    unknown = np.zeros(days.grid.shape, bool)
    for steps, maps in anomalies.blocks():
        if np.isnan(maps.min()):
            unknown |= np.isnan(maps[counted[steps]]).any(axis=0)
        for tracker in trackers.values():
            tracker.add(steps, maps)
    found = {level: tracker.finish() for level, tracker in trackers.items()}
    return [Blocks(days, at, found[at], counted, unknown) for at in (own, *other_thresholds)]


class _Maps(BackendArray):
    """`event_id` without its memory: a century at one degree would take 10 GB."""

    def __init__(self, tracks: Tracks, steps: np.ndarray, labels: np.ndarray) -> None:
        self._tracks, self._steps, self._labels = tracks, steps, labels
        self.shape, self.dtype = (steps.size, *tracks.lattice.grid.shape), labels.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._draw)

    def _draw(self, key: tuple) -> np.ndarray:
        steps, cells = self._steps[key[0]], (slice(None), *key[1:])
        whole = np.broadcast_to(0, (1, *self.shape[1:]))
        if whole[cells].shape == whole.shape and not any(np.ndim(part) for part in key[1:]):
            maps = self._tracks.maps(np.atleast_1d(steps), self._labels)[cells]
        else:
            batches = np.array_split(np.atleast_1d(steps), steps.size * whole.size // 2**22 + 1)
            parts = [self._tracks.maps(some, self._labels)[cells].copy() for some in batches]
            maps = np.concatenate(parts)
        return maps if steps.ndim else maps[0]
