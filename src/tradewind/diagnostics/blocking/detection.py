"""From daily anomalies to blocked cells, their frequency and the event table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from tradewind.climate.descriptions import described
from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.contours import Lattice
from tradewind.diagnostics.blocking.days import Days
from tradewind.diagnostics.blocking.events import tabulate
from tradewind.diagnostics.blocking.hemispheres import area_means, hemisphere_index, hemispheres_of
from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.diagnostics.blocking.thresholds import winter_thresholds
from tradewind.diagnostics.blocking.tracker import Tracker, Tracks
from tradewind.diagnostics.blocking.variables import SUMMARY_VARIABLES


@dataclass(frozen=True, eq=False)
class Blocks:
    """The blocks that one threshold for each hemisphere finds in a record."""

    days: Days
    thresholds: dict[str, float]
    """In m, by the name of each hemisphere that the grid holds, the north first."""
    tracks: Tracks
    counted: np.ndarray
    """A mask, by (hemisphere, time), of the steps that the results cover. All were tracked."""
    unknown: np.ndarray
    """A mask, by (lat, lon), of the cells that lack a value on a counted step."""
    notes: set[str]
    """What was assumed for the thresholds."""

    def frequency(self, counted: np.ndarray) -> np.ndarray:
        """Return the percentage of days that are blocked, by (lat, lon).

        Parameters
        ----------
        counted
            A mask, by (hemisphere, time), of the days. A hemisphere without any gets NaN.
        """
        frequency = np.full(self.days.grid.shape, np.nan)
        for rows, mask in zip(hemispheres_of(self.days.grid.lat).values(), counted, strict=True):
            if mask.any():
                blocked = self.tracks.blocked_days(np.flatnonzero(mask))
                frequency[rows] = 100 * blocked[rows] / mask.sum()
        return np.where(self.unknown, np.nan, frequency)

    def by_year(self, season: str) -> xr.Dataset:
        """Return each season's `frequency(year, lat, lon)` in %, and `threshold(hemisphere)` in m.

        Parameters
        ----------
        season
            The season that `counted` covers. It has the year of its first month.
        """
        grid = self.days.grid
        years = np.array(
            [each.season(season).years(self.days) for each in hemispheres_of(grid.lat)]
        )
        labels = np.unique(years[self.counted])
        maps = [
            self.frequency(self.counted & (years == year)).astype(np.float32) for year in labels
        ]
        return xr.Dataset(
            {
                "frequency": (("year", "lat", "lon"), maps),
                "threshold": ("hemisphere", [*self.thresholds.values()]),
            },
            {"year": labels, "hemisphere": [*self.thresholds], **grid.coords},
        )

    def dataset(self) -> xr.Dataset:
        """Return the event table, the frequencies (%), the thresholds (m) and a lazy `event_id`."""
        table, labels = tabulate(self.tracks, self.days.time.values, self.counted)
        steps, grid = np.flatnonzero(self.counted.any(axis=0)), self.days.grid
        frequency = xr.DataArray(self.frequency(self.counted), grid.coords, grid.dims)
        thresholds = [*self.thresholds.values()]
        # The table's `sector` is a variable, and so cannot be an axis too.
        summary = area_means(frequency).rename(sector="sector_name")
        summary = summary.assign(
            frequency=frequency,
            threshold=thresholds[0],
            hemisphere_threshold=("hemisphere", thresholds),
        )
        result = table.merge(described(summary, SUMMARY_VARIABLES), combine_attrs="no_conflicts")
        time = ("time", self.days.time.values[steps], {"standard_name": "time"})
        maps = _Maps(self.tracks, steps, labels)
        return result.assign_coords(time=time).assign(
            event_id=lazy_maps(maps, ("time", "lat", "lon"))
        )


def detect(
    anomalies: Anomalies,
    settings: BlockingSettings,
    counted: np.ndarray,
    thresholds: Sequence[Mapping[str, float]] = ({},),
) -> list[Blocks]:
    """Track blocks under one or more sets of thresholds, all in the same pass over the record.

    Parameters
    ----------
    anomalies
        The daily anomalies.
    settings
        Gives the record's own threshold or its percentile, the overlap and the persistence.
    counted
        A mask, by (hemisphere, time), of the steps that the results cover, as from `counted_days`.
    thresholds
        For each result, thresholds in m by the name of the hemisphere, such as those of a
        reanalysis. A hemisphere that is not named takes the record's own.
    """
    days, lattice = anomalies.days, Lattice(anomalies.days.grid)
    names = [hemisphere.name for hemisphere in hemispheres_of(days.grid.lat)]
    own: dict[str, float] = {}
    notes: set[str] = set()
    if settings.threshold:
        own = dict.fromkeys(names, settings.threshold)
    elif any(name not in given for given in thresholds for name in names):
        own, notes = winter_thresholds(anomalies, settings.percentile)
    levels = [{name: (own | dict(given))[name] for name in names} for given in thresholds]
    of_row = hemisphere_index(days.grid.lat, len(names))
    trackers = [
        Tracker(lattice, days.numbers, by_row, settings.overlap, settings.persistence)
        for by_row in (np.array([*level.values()])[of_row] for level in levels)
    ]
    counted = np.broadcast_to(counted, (len(names), days.time.size))
    unknown = np.zeros(days.grid.shape, bool)
    for steps, maps in anomalies.blocks():
        # The minimum is a quick test for any NaN, and most blocks have none.
        if np.isnan(maps.min()):
            unknown |= (np.isnan(maps) & counted[of_row, steps].T[..., None]).any(axis=0)
        for tracker in trackers:
            tracker.add(steps, maps)
    return [
        Blocks(days, level, tracker.finish(), counted, unknown, notes)
        for level, tracker in zip(levels, trackers, strict=True)
    ]


def lazy_maps(maps: BackendArray, dims: tuple[str, ...]) -> xr.Variable:
    """Wrap the maps of `event_id` as xarray wraps a variable of a file, so that they stay lazy.

    Parameters
    ----------
    maps
        Computes the part that is indexed.
    dims
        The names of its axes.
    """
    lazy: Any = indexing.LazilyIndexedArray(maps)
    attrs = {"long_name": "event that blocks the cell, or 0", "units": "1"}
    return xr.Variable(dims, indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy)), attrs)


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
