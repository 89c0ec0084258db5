"""A record of daily heights that is read one part at a time, and the seasons that it covers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import xarray as xr

from tradewind.climate import seasons
from tradewind.climate.calendars import day_numbers, month_numbers
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError

Block = tuple[slice, np.ndarray]
"""A slice of the time axis, and its maps by (time, lat, lon)."""

_BLOCK_CELLS = 1_000_000  # small enough to stay in the processor's cache
_HELD_CELLS = 100_000_000


class UnsuitableRecordError(TradewindError):
    """The record can be read, but lacks the days or latitudes that a step needs.

    Its message does not name the record, so the caller adds that.
    """


@dataclass(frozen=True, eq=False)
class Days:
    """Daily maps in m on a regular grid, read on demand. Days are in order, but may have gaps."""

    time: xr.DataArray
    grid: Grid
    parts: Sequence[slice]
    """Consecutive slices of `time`, each of which is efficient to read in one call."""
    read: Callable[[slice], np.ndarray]
    """Returns the float32 maps of a part, or of a slice within one. They must not be modified."""

    @cached_property
    def numbers(self) -> np.ndarray:
        """The day number of each time step. Consecutive days differ by 1 in any calendar."""
        return day_numbers(self.time.values)

    @cached_property
    def months(self) -> np.ndarray:
        """The month number of each time step: 12 * year + month - 1."""
        return month_numbers(self.time)

    @cached_property
    def days_of_year(self) -> np.ndarray:
        """The day of the year of each time step, from 0."""
        return self.time.dt.dayofyear.values - 1

    def held(self) -> "Days":
        """Return the same days with each part cached after its first read, if all fit in 400 MB."""
        if self.time.size * self.grid.points[0].size > _HELD_CELLS:
            return self
        cached = cache(lambda start, stop: self.read(slice(start, stop)))

        def read(days: slice) -> np.ndarray:
            part = next(part for part in self.parts if days.start < part.stop)
            return cached(part.start, part.stop)[days.start - part.start : days.stop - part.start]

        return replace(self, read=read)

    def fields(self) -> Iterator[xr.DataArray]:
        """Yield each part as a DataArray by (time, lat, lon)."""
        for part in self.parts:
            coords = {"time": self.time.values[part]} | self.grid.coords
            yield xr.DataArray(self.read(part), coords, tuple(coords), attrs={"frequency": "day"})

    def blocks(self, wanted: np.ndarray | None = None) -> Iterator[Block]:
        """Yield consecutive days in order, a few at a time, while a thread reads the next part.

        Parameters
        ----------
        wanted
            A boolean mask of the time steps to yield. By default all.
        """
        wanted = np.ones(self.time.size, bool) if wanted is None else wanted
        length = max(_BLOCK_CELLS // self.grid.points[0].size, 1)
        needed = [at for p in self.parts if (at := p.start + np.flatnonzero(wanted[p])).size]
        with ThreadPoolExecutor(1) as reader:
            reads = (reader.submit(self.read, slice(at[0], at[-1] + 1)) for at in needed)
            coming = next(reads, None)
            for at in needed:
                assert coming
                maps, coming = coming.result(), next(reads, None)
                # Split at unwanted days, so that each block is one slice of the time axis.
                for run in np.split(at, np.flatnonzero(np.diff(at) > 1) + 1):
                    for start in range(run[0], run[-1] + 1, length):
                        stop = min(start + length, run[-1] + 1)
                        yield slice(start, stop), maps[start - at[0] : stop - at[0]]


class Season(seasons.Season):
    """Consecutive months, as they fall in a record of days."""

    def holds(self, days: Days) -> np.ndarray:
        """Return a mask of the days that lie in the season.

        Parameters
        ----------
        days
            The record. Only its dates are used.
        """
        return self.locate(days.months)[1]

    def years(self, days: Days) -> np.ndarray:
        """Return, for each day, the year in which the season last began.

        Parameters
        ----------
        days
            The record. Only its dates are used.
        """
        return self.locate(days.months)[0]

    def complete(self, days: Days) -> np.ndarray:
        """Return a mask of the days that lie in a complete season. A leap day may be absent.

        Parameters
        ----------
        days
            The record. Only its dates are used.
        """
        _, month, held = np.unique(days.months, return_inverse=True, return_counts=True)
        length = days.time.dt.days_in_month.values
        complete = self.holds(days) & (held[month] >= np.where(length == 29, 28, length))
        years = self.years(days)
        first_days = complete & (np.diff(month, prepend=-1) > 0)
        labels, months = np.unique(years[first_days], return_counts=True)
        return complete & np.isin(years, labels[months == self.length])
