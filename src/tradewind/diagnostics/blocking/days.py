"""A record of daily heights that is read a part at a time, and the seasons that it holds."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import xarray as xr

from tradewind.climate.calendars import day_numbers, month_numbers
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError

Block = tuple[slice, np.ndarray]
"""Positions on the time axis, and their maps."""

_BLOCK_CELLS = 1_000_000  # stays in the processor's cache
_HELD_CELLS = 100_000_000


class UnsuitableRecordError(TradewindError):
    """The record can be read, but lacks the days or latitudes that a step needs.

    Its message does not name the record, so the caller adds that.
    """


@dataclass(frozen=True, eq=False)
class Days:
    """Daily maps in metres on a regular grid. Days may be absent, but are in order."""

    time: xr.DataArray
    grid: Grid
    parts: Sequence[slice]
    """Consecutive stretches of `time`, each best read at once."""
    read: Callable[[slice], np.ndarray]
    """The float32 maps of a part, or of some of it. They are never written to."""

    @cached_property
    def numbers(self) -> np.ndarray:
        return day_numbers(self.time.values)

    @cached_property
    def months(self) -> np.ndarray:
        return month_numbers(self.time)

    def held(self) -> "Days":
        """The same days, of which each part is read only once if all fit in memory."""
        if self.time.size * self.grid.points[0].size > _HELD_CELLS:
            return self
        whole = cache(lambda start, stop: self.read(slice(start, stop)))

        def read(days: slice) -> np.ndarray:
            part = next(part for part in self.parts if days.start < part.stop)
            return whole(part.start, part.stop)[days.start - part.start : days.stop - part.start]

        return replace(self, read=read)

    def fields(self) -> Iterator[xr.DataArray]:
        """Each part as a canonical field."""
        for part in self.parts:
            coords = {"time": self.time.values[part]} | self.grid.coords
            yield xr.DataArray(self.read(part), coords, tuple(coords), attrs={"frequency": "day"})

    def blocks(self, wanted: np.ndarray | None = None) -> Iterator[Block]:
        """All the `wanted` days, in order and a few at a time. The next part is read meanwhile."""
        wanted = np.ones(self.time.size, bool) if wanted is None else wanted
        length = max(_BLOCK_CELLS // self.grid.points[0].size, 1)
        needed = [at for p in self.parts if (at := p.start + np.flatnonzero(wanted[p])).size]
        with ThreadPoolExecutor(1) as reader:
            reads = (reader.submit(self.read, slice(at[0], at[-1] + 1)) for at in needed)
            coming = next(reads, None)
            for at in needed:
                assert coming
                maps, coming = coming.result(), next(reads, None)
                for run in np.split(at, np.flatnonzero(np.diff(at) > 1) + 1):
                    for start in range(run[0], run[-1] + 1, length):
                        stop = min(start + length, run[-1] + 1)
                        yield slice(start, stop), maps[start - at[0] : stop - at[0]]


@dataclass(frozen=True)
class Season:
    """Consecutive months. One that spans the new year has the year of its first month."""

    name: str
    first_month: int

    @classmethod
    def named(cls, initials: str) -> "Season":
        name, year = initials.strip().upper(), "JFMAMJJASOND"
        starts = [month for month in range(12) if (2 * year)[month:].startswith(name)]
        if len(starts) != 1 or len(name) > 12:
            raise TradewindError(
                f"'{initials}' names no one season. Give the initials of consecutive months, "
                "such as DJF or JJAS."
            )
        return cls(name, starts[0] + 1)

    def holds(self, days: Days) -> np.ndarray:
        return (days.months - self.first_month + 1) % 12 < len(self.name)

    def years(self, days: Days) -> np.ndarray:
        return (days.months - self.first_month + 1) // 12

    def complete(self, days: Days) -> np.ndarray:
        """Whether each day lies in a season that the record holds whole, but for a leap day."""
        _, month, held = np.unique(days.months, return_inverse=True, return_counts=True)
        length = days.time.dt.days_in_month.values
        whole = self.holds(days) & (held[month] >= np.where(length == 29, 28, length))
        years = self.years(days)
        first_days = whole & (np.diff(month, prepend=-1) > 0)
        labels, months = np.unique(years[first_days], return_counts=True)
        if not (kept := whole & np.isin(years, labels[months == len(self.name)])).any():
            raise UnsuitableRecordError(
                f"the record holds no complete {self.name} season. "
                "Give a longer record, or use all days."
            )
        return kept


WINTER = Season.named("DJF")
