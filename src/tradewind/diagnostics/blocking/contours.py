"""Cells above the threshold, as spans along rows, and which spans touch.

A map of 65,000 cells holds a few hundred spans, so all later work is on those.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError

_KM_PER_DEGREE = 111

Pairs = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Spans:
    """Stretches of cells in order. Positions are those of a `Lattice`; `stop` is excluded."""

    start: np.ndarray
    stop: np.ndarray
    total: np.ndarray
    """The sum of the anomalies."""
    moment: np.ndarray
    """The sum of each anomaly times its longitude as a point on the unit circle."""
    peak: np.ndarray

    def __len__(self) -> int:
        return self.start.size

    def __getitem__(self, index: np.ndarray) -> "Spans":
        return Spans(*(column[index] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence["Spans"]) -> "Spans":
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


class Lattice:
    """Numbers the cells of all days, with a blank after each row and a blank row after each day.

    The columns of a region run from its western edge, even if it spans Greenwich.
    """

    def __init__(self, grid: Grid) -> None:
        if not grid.regular or min(grid.shape) < 2:
            raise TradewindError(
                "its grid is not one of latitudes by longitudes. "
                "Regrid it with `tradewind convert --grid global`."
            )
        east, north = grid.lon_steps, np.diff(grid.lat)
        if np.nanmax(east) > 1.05 * np.nanmin(east) or north.max() > 1.9 * np.median(north):
            raise TradewindError(
                "its grid skips rows or columns, or is stretched. Give one evenly spaced region."
            )
        self.grid, (self.rows, self.columns) = grid, grid.shape
        self.periodic = not np.isnan(east).any()
        self.west = 0 if self.periodic else (int(np.isnan(east).argmax()) + 1) % self.columns
        self.per_row = self.columns + 1
        self.per_day = self.per_row * (self.rows + 1)

    @cached_property
    def areas(self) -> np.ndarray:
        """Square kilometres of a cell in each row, rounded as ConTrack rounds them.

        In single precision their sums are exact, so no result depends on the order of summing.
        A pole's cells get the least area that keeps that so.
        """
        height, width = np.gradient(self.grid.lat), np.nanmean(self.grid.lon_steps)
        cosine = np.cos(self.grid.lat.clip(-90, 90) * np.pi / 180)
        areas = _KM_PER_DEGREE * height * _KM_PER_DEGREE * width * cosine
        return np.maximum(areas.astype(np.float32).astype(float), 2.0**-24)

    @cached_property
    def _directions(self) -> np.ndarray:
        return np.exp(1j * np.radians(np.roll(self.grid.lon, -self.west))).astype(np.complex64)

    def day(self, position: np.ndarray) -> np.ndarray:
        return position // self.per_day

    def row(self, position: np.ndarray) -> np.ndarray:
        return position // self.per_row - self.day(position) * (self.rows + 1)

    def spans(self, maps: np.ndarray, days: np.ndarray, threshold: float) -> Spans:
        """The cells of these days' maps that reach the threshold."""
        flat = (np.roll(maps, -self.west, axis=2) if self.west else maps).reshape(-1)
        cells = np.flatnonzero(flat >= np.float32(threshold))
        line = cells // self.columns
        opens = np.ones(cells.size, bool)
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
        """The contour of each span, numbered in order of days. Each cell has eight neighbours."""
        shift = self.per_row
        pairs = [_meeting(spans.start + shift - 1, spans.stop + shift + 1, spans.start, spans.stop)]
        if self.periodic:
            line = spans.start // shift
            east = np.flatnonzero(spans.stop - line * shift == self.columns)
            west = np.flatnonzero(spans.start == line * shift)
            left, right = _meeting(line[east] - 1, line[east] + 2, line[west], line[west] + 1)
            pairs.append((east[left], west[right]))
        one, other = map(np.concatenate, zip(*pairs, strict=True))
        return components((one, other), len(spans))

    def overlaps(self, spans: Spans) -> tuple[Pairs, np.ndarray]:
        """Each span with those of the next day that share its cells, and the area shared."""
        start, stop = spans.start + self.per_day, spans.stop + self.per_day
        earlier, later = _meeting(start, stop, spans.start, spans.stop)
        cells = np.minimum(stop[earlier], spans.stop[later])
        cells -= np.maximum(start[earlier], spans.start[later])
        return (earlier, later), cells * self.areas[self.row(start[earlier])]


def components(links: Pairs, count: int) -> np.ndarray:
    """The connected group of each of `count` things, numbered by their first members."""
    graph = coo_array((np.ones(links[0].size), links), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The integers of several ranges, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def _meeting(low: np.ndarray, high: np.ndarray, start: np.ndarray, stop: np.ndarray) -> Pairs:
    """Each interval from `low` to `high` with each ordered one from `start` to `stop` it meets."""
    first = np.searchsorted(stop, low, side="right")
    counts = np.searchsorted(start, high) - first
    return np.repeat(np.arange(low.size), counts), ranges(first, counts)
