"""Contours of cells above the threshold, stored as run-length encoded spans along each row.

A map of 65,000 cells holds only a few hundred spans, so all later steps work on the spans.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError

_KM_PER_DEGREE = 111  # ConTrack's value

Pairs = tuple[np.ndarray, np.ndarray]
"""Two index arrays of equal length. Element i of each is one end of link i."""


@dataclass(frozen=True)
class Spans:
    """Runs of adjacent cells above the threshold, sorted by position. Each field is a 1-D array."""

    start: np.ndarray
    """The `Lattice` position of the first cell."""
    stop: np.ndarray
    """The position just after the last cell."""
    total: np.ndarray
    """The sum of the anomalies, in m."""
    moment: np.ndarray
    """The sum of each anomaly times its longitude as a point on the unit circle."""
    peak: np.ndarray
    """The highest anomaly, in m."""

    def __len__(self) -> int:
        return self.start.size

    def __getitem__(self, index: np.ndarray) -> "Spans":
        return Spans(*(column[index] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence["Spans"]) -> "Spans":
        """Concatenate several sets of spans.

        Parameters
        ----------
        parts
            One or more sets, in order of time.
        """
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


class Lattice:
    """Gives each cell of each day one integer position, so that neighbours are fixed offsets apart.

    One unused position follows each row and one unused row follows each day, so that no span or
    neighbourhood runs on into the next. The columns of a region start at its western edge, even if
    it spans Greenwich.

    Parameters
    ----------
    grid
        A grid of latitudes by longitudes, evenly spaced or Gaussian.

    Raises
    ------
    TradewindError
        If the grid is curvilinear or stretched, or skips rows or columns.
    """

    def __init__(self, grid: Grid) -> None:
        if not grid.regular or min(grid.shape) < 2:
            raise TradewindError(
                "its grid is not a regular latitude-longitude grid. "
                "Regrid it with `tradewind convert --grid global`."
            )
        east, north = grid.lon_steps, np.diff(grid.lat)
        if np.nanmax(east) > 1.05 * np.nanmin(east) or north.max() > 1.9 * np.median(north):
            raise TradewindError(
                "its grid skips rows or columns, or is stretched. Use an evenly spaced grid."
            )
        self.grid, (self.rows, self.columns) = grid, grid.shape
        # The step to the next column is NaN at the eastern edge of a region.
        self.periodic = not np.isnan(east).any()
        self.west = 0 if self.periodic else (int(np.isnan(east).argmax()) + 1) % self.columns
        self.per_row = self.columns + 1
        self.per_day = self.per_row * (self.rows + 1)

    @cached_property
    def areas(self) -> np.ndarray:
        """The area of a cell in each row, in km2, rounded as ConTrack rounds it.

        Sums of these single-precision values are exact in double precision, so no result depends on
        the order of summation. Cells at a pole get the smallest area that keeps the sums exact.
        """
        height, width = np.gradient(self.grid.lat), np.nanmean(self.grid.lon_steps)
        cosine = np.cos(self.grid.lat.clip(-90, 90) * np.pi / 180)
        areas = _KM_PER_DEGREE * height * _KM_PER_DEGREE * width * cosine
        return np.maximum(areas.astype(np.float32).astype(float), 2.0**-24)

    @cached_property
    def _directions(self) -> np.ndarray:
        return np.exp(1j * np.radians(np.roll(self.grid.lon, -self.west))).astype(np.complex64)

    def day(self, position: np.ndarray) -> np.ndarray:
        """Return the day number of each position.

        Parameters
        ----------
        position
            Integer positions, such as `Spans.start`.
        """
        return position // self.per_day

    def row(self, position: np.ndarray) -> np.ndarray:
        """Return the latitude index of each position.

        Parameters
        ----------
        position
            Integer positions, such as `Spans.start`.
        """
        return position // self.per_row - self.day(position) * (self.rows + 1)

    def spans(self, maps: np.ndarray, days: np.ndarray, threshold: np.ndarray) -> Spans:
        """Return the runs of cells that are at or above the threshold.

        Parameters
        ----------
        maps
            Anomalies in m, by (day, lat, lon). A missing value is never part of a span.
        days
            The day number of each map, ascending.
        threshold
            In m, for each latitude. It is compared in single precision.
        """
        flat = (np.roll(maps, -self.west, axis=2) if self.west else maps).reshape(-1)
        # Comparing every cell with one number is twice as fast as with that of its row.
        limit = threshold.astype(np.float32)
        cells = np.flatnonzero(flat >= limit.min())
        if limit.max() > limit.min():
            cells = cells[flat.take(cells) >= limit.take(cells // self.columns % self.rows)]
        line = cells // self.columns
        opens = np.ones(cells.size, bool)
        # Adding the row number leaves a gap between rows, so every row starts a new span.
        padded = cells + line
        np.not_equal(padded[1:], padded[:-1] + 1, out=opens[1:])
        first = np.flatnonzero(opens)
        values, column = flat.take(cells), cells - line * self.columns
        day, row = np.divmod(line[first], self.rows)
        start = days[day] * self.per_day + row * self.per_row + column[first]
        return Spans(
            start,
            start + np.diff(first, append=cells.size),
            np.add.reduceat(values, first),
            np.add.reduceat(values * self._directions.take(column), first),
            np.maximum.reduceat(values, first),
        )

    def contours(self, spans: Spans) -> np.ndarray:
        """Label each span with its contour, numbered from 0 in order of time.

        Cells of one day are connected to their eight neighbours, also across the seam of a global
        grid.

        Parameters
        ----------
        spans
            The spans of one or more days.
        """
        shift = self.per_row
        # Move each span to the next row, and widen it by a cell to reach diagonal neighbours.
        pairs = [_meeting(spans.start + shift - 1, spans.stop + shift + 1, spans.start, spans.stop)]
        if self.periodic:
            # Join spans at the eastern edge to those at the western edge, up to one row away.
            line = spans.start // shift
            east = np.flatnonzero(spans.stop - line * shift == self.columns)
            west = np.flatnonzero(spans.start == line * shift)
            left, right = _meeting(line[east] - 1, line[east] + 2, line[west], line[west] + 1)
            pairs.append((east[left], west[right]))
        one, other = map(np.concatenate, zip(*pairs, strict=True))
        return components((one, other), len(spans))

    def overlaps(self, spans: Spans) -> tuple[Pairs, np.ndarray]:
        """Find the spans that share cells with a span of the next day.

        Parameters
        ----------
        spans
            The spans of several days.

        Returns
        -------
        pairs
            The indices of the earlier and the later span of each overlap.
        area
            The area that each pair shares, in km2.
        """
        start, stop = spans.start + self.per_day, spans.stop + self.per_day
        earlier, later = _meeting(start, stop, spans.start, spans.stop)
        cells = np.minimum(stop[earlier], spans.stop[later])
        cells -= np.maximum(start[earlier], spans.start[later])
        return (earlier, later), cells * self.areas[self.row(start[earlier])]


def components(links: Pairs, count: int) -> np.ndarray:
    """Label the connected components of an undirected graph, in order of their first nodes.

    Parameters
    ----------
    links
        The two ends of each edge.
    count
        The number of nodes.
    """
    # SciPy has this, but importing its graphs would take a tenth of the command's time.
    root, (one, other) = np.arange(count), links
    while one.size:
        # Hang each tree on the lowest tree that it is linked to, then point all nodes at the roots.
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(above := root[root], root):
            root = above
        one, other = root[one], root[other]
        one, other = one[apart := one != other], other[apart]
    return (np.cumsum(root == np.arange(count)) - 1)[root]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, start + length)` for many ranges, without a Python loop.

    Parameters
    ----------
    starts, lengths
        The first integer and the length of each range.
    """
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def _meeting(low: np.ndarray, high: np.ndarray, start: np.ndarray, stop: np.ndarray) -> Pairs:
    """Pair each interval [low, high) with the sorted intervals [start, stop) that it overlaps."""
    first = np.searchsorted(stop, low, side="right")
    counts = np.searchsorted(start, high) - first
    return np.repeat(np.arange(low.size), counts), ranges(first, counts)
