"""Tracking contours from day to day in one pass. Only unfinished events are revisited."""

import math
import mmap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tradewind.diagnostics.blocking.contours import Lattice, Pairs, Spans, components, ranges

_BATCH = 50_000
"""The number of new spans to collect before processing them, which spreads NumPy's overhead."""
_SPARSE_BYTES = 2**24
"""Smaller maps are cleared in the processor's cache faster than fresh pages are faulted in."""


@dataclass(frozen=True, eq=False)
class Tracks:
    """The events of a record, numbered from 1 in order of onset, and the cells of each."""

    lattice: Lattice
    days: np.ndarray
    """The day number of each step of the record."""
    life: pd.DataFrame
    """One row for each `event` and `step`: `size` (km2), `intensity`, `peak` (m), `lat`, `lon`."""
    start: np.ndarray
    """The lattice position of each blocked span, ascending. `length` and `event` run parallel."""
    length: np.ndarray
    event: np.ndarray

    def maps(self, steps: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return maps, by (step, lat, lon), with `labels[event]` in blocked cells and 0 elsewhere.

        Parameters
        ----------
        steps
            Indices into the record's time axis.
        labels
            The value to write for each event number. Its dtype is that of the maps.
        """
        lattice = self.lattice
        spans, step, cell = self._on(steps)
        shape = (steps.size, lattice.rows, lattice.columns)
        if (size := math.prod(shape) * labels.itemsize) < _SPARSE_BYTES:
            maps = np.zeros(shape, labels.dtype)
        else:
            # An anonymous mmap allocates only the pages that are written. NumPy's own allocator
            # asks for huge pages, with which a few blocks would commit the whole array.
            maps = np.ndarray(shape, labels.dtype, mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
        length = self.length[spans]
        cells = ranges(step * lattice.rows * lattice.columns + cell, length)
        maps.reshape(-1)[cells] = np.repeat(labels[self.event[spans]], length)
        return np.roll(maps, lattice.west, axis=2) if lattice.west else maps

    def blocked_days(self, steps: np.ndarray) -> np.ndarray:
        """Count, by (lat, lon), the days on which each cell is blocked.

        Parameters
        ----------
        steps
            The days to count, as indices into the record's time axis.
        """
        shape = self.lattice.grid.shape
        # Add 1 where each span starts and subtract 1 after it; the running sum is the count.
        changes = np.zeros(shape[0] * shape[1] + 1, int)
        for some in np.array_split(steps, steps.size // 1000 + 1):
            spans, _, cell = self._on(some)
            changes += np.bincount(cell, minlength=changes.size)
            changes -= np.bincount(cell + self.length[spans], minlength=changes.size)
        return np.roll(changes.cumsum()[:-1].reshape(shape), self.lattice.west, axis=1)

    def _on(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the spans on these steps, the index in `steps` of each, and its first cell."""
        lattice, origin = self.lattice, self.days[steps] * self.lattice.per_day
        first = np.searchsorted(self.start, origin)
        counts = np.searchsorted(self.start, origin + lattice.per_day) - first
        spans, step = ranges(first, counts), np.repeat(np.arange(steps.size), counts)
        position = self.start[spans] - origin[step]
        return spans, step, position - position // lattice.per_row


class Tracker:
    """Tracks blocks through a record's anomalies, which are added in order, any number at a time.

    Parameters
    ----------
    lattice
        The numbering of the record's cells.
    days
        The day number of every step to come. Each stretch without a gap is tracked separately.
    threshold
        The smallest anomaly of a blocked cell, in m, for each latitude.
    overlap
        A contour is deleted if the day before or after covers some of it, but less than this
        fraction of its area.
    persistence
        The shortest event, in days.
    """

    def __init__(
        self,
        lattice: Lattice,
        days: np.ndarray,
        threshold: np.ndarray,
        overlap: float,
        persistence: int,
    ) -> None:
        self._lattice, self._days = lattice, days
        self._threshold, self._persistence = threshold, persistence
        self._overlap = min(overlap, 1 - 1e-12)  # rounding must not fail a contour that is covered
        # Only days with a neighbour on both sides take the overlap test.
        self._inner = days[np.isin(days - 1, days) & np.isin(days + 1, days)]
        self._open: list[Spans] = []
        self._waiting, self._batch = 0, _BATCH
        self._untested = days[0]
        self._events = 0
        self._lives: list[pd.DataFrame] = []
        self._cells: list[tuple[np.ndarray, ...]] = []

    def add(self, steps: slice, anomalies: np.ndarray) -> None:
        """Add the next days of the record.

        Parameters
        ----------
        steps
            Their slice of the record's time axis.
        anomalies
            Their maps in m, by (day, lat, lon).
        """
        days = self._days[steps]
        self._open.append(self._lattice.spans(anomalies, days, self._threshold))
        self._waiting += len(self._open[-1])
        if self._waiting >= self._batch:
            self._settle(days[-1])

    def finish(self) -> Tracks:
        """End all open events and return the tracks. Call it once, after the last `add`."""
        self._settle(self._days[-1] + 1)
        life = pd.concat(self._lives, ignore_index=True)
        events = life.groupby("event")
        # Events with the same onset are ordered by size and place, so that their numbers do not
        # depend on where the seam is or on the order of the rows.
        order = np.lexsort(
            [events[key].first().round(2) for key in ("lon", "lat")]
            + [-events["size"].sum().round(), events["step"].first()]
        )
        number = (np.argsort(order) + 1).astype(np.int32)
        life = life.assign(event=number[life.event]).sort_values(["event", "step"])
        start, length, event = map(np.concatenate, zip(*self._cells, strict=True))
        self._cells.clear()
        at = np.argsort(start, kind="stable")
        return Tracks(self._lattice, self._days, life, start[at], length[at], number[event[at]])

    def _settle(self, today: int) -> None:
        """Test the contours before `today`, and record the events that ended before it."""
        lattice, spans = self._lattice, Spans.join(self._open)
        day, contour = lattice.day(spans.start), lattice.contours(spans)
        area = (spans.stop - spans.start) * lattice.areas[lattice.row(spans.start)]
        contour_area = np.bincount(contour, area)
        contour_day = np.empty(contour_area.size, int)
        contour_day[contour] = day
        (earlier, later), shared = lattice.overlaps(spans)
        earlier, later = contour[earlier], contour[later]
        kept = self._steady(contour_day, contour_area, (earlier, later), shared, today)

        # An event is a connected group of surviving contours that overlap from day to day.
        linked = kept[earlier] & kept[later]
        event = components((earlier[linked], later[linked]), kept.size)
        first, last = np.full(kept.size, today), np.full(kept.size, self._days[0])
        np.minimum.at(first, event, contour_day)
        np.maximum.at(last, event, contour_day)
        ongoing = (last == today)[event]
        ended = kept & ~ongoing & (last - first + 1 >= self._persistence)[event]
        done = ended[contour]
        self._record(spans[done], event[contour[done]], day[done], area[done])
        self._open, self._untested = [spans[ongoing[contour]]], today
        # Waiting until the open spans have doubled keeps the cost of an endless event linear.
        self._waiting, self._batch = 0, max(_BATCH, len(self._open[0]))

    def _steady(
        self, day: np.ndarray, area: np.ndarray, links: Pairs, shared: np.ndarray, today: int
    ) -> np.ndarray:
        """Return a mask of the contours that pass the overlap test.

        Each is compared with the previous day's surviving contours and with all of the next day's.
        Like ConTrack, it multiplies by the reciprocal of the area, so that ties round the same way.
        """
        earlier, later = links
        kept, reciprocal = np.ones(day.size, bool), 1 / area
        forward = reciprocal * np.bincount(earlier, shared, day.size)
        steady = (forward == 0) | (forward >= self._overlap)
        tested = self._inner[slice(*np.searchsorted(self._inner, [self._untested, today]))]
        bounds = [tested, tested + 1]
        edges = np.r_[np.searchsorted(day, bounds), np.searchsorted(day[later], bounds)]
        # Each day depends on which contours survived the day before, so this must be a loop.
        for low, high, first, last in edges.T.tolist():
            covered = shared[first:last] * kept[earlier[first:last]]
            back = reciprocal[low:high] * np.bincount(later[first:last] - low, covered, high - low)
            kept[low:high] = steady[low:high] & ((back == 0) | (back >= self._overlap))
        return kept

    def _record(self, spans: Spans, group: np.ndarray, day: np.ndarray, area: np.ndarray) -> None:
        """Store the cells of finished events, and their size, intensity and centre on each day."""
        groups, event = np.unique(group, return_inverse=True)
        event += self._events
        self._events += groups.size
        count = self._days.size
        # One integer key for each pair of event and time step lets bincount do the grouping.
        keys, at = np.unique(event * count + np.searchsorted(self._days, day), return_inverse=True)
        row = self._lattice.row(spans.start)
        weight = self._lattice.areas[row]
        size, mass, north, x, y = (
            np.bincount(at, values).astype(float)
            for values in (
                area,
                weight * spans.total,
                weight * spans.total * self._lattice.grid.lat[row],
                weight * spans.moment.real,
                weight * spans.moment.imag,
            )
        )
        peak = np.zeros(keys.size, np.float32)
        np.maximum.at(peak, at, spans.peak)
        life = {"event": keys // count, "step": keys % count, "size": size}
        life |= {"intensity": mass / size, "peak": peak, "lat": north / mass, "lon": bearing(x, y)}
        self._lives.append(pd.DataFrame(life))
        length = (spans.stop - spans.start).astype(np.int32)
        self._cells.append((spans.start, length, event.astype(np.int32)))


def bearing(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the longitude of a sum of points on the unit circle, from 0 to under 360 degrees.

    Parameters
    ----------
    x, y
        The weighted sums of the cosines and of the sines of the longitudes.
    """
    return np.degrees(np.arctan2(y, x)).round(4) % 360
