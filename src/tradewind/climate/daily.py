"""Daily means of a record of daily or shorter steps, read along its own chunks."""

from itertools import pairwise

import numpy as np
import xarray as xr

from tradewind.climate.calendars import day_numbers, seconds_since_1970, stretch_means
from tradewind.climate.record import Record, corrections
from tradewind.climate.time_axis import DAY
from tradewind.errors import TradewindError

_FEWEST_CELLS, _MOST_CELLS = 8_000_000, 48_000_000


class DailyMeans:
    """The complete days of a gridded record.

    Attributes
    ----------
    parts
        Stretches of days that fit in memory and, where they can, end with a chunk of the files.
    incomplete, first_incomplete
        How many days were left out because they lack a step and, if any, the date of the first.
    corrections
        What the reader has had to mend so far.
    """

    def __init__(self, record: Record) -> None:
        self._record, line = record, record.timeline
        seconds = seconds_since_1970(line.time)
        step = np.sort(np.diff(seconds))[(seconds.size - 2) // 2] if seconds.size > 1 else DAY
        if line.frequency in ("mon", "yr") or step > 1.01 * DAY:
            named = {"mon": "monthly data", "yr": "annual data"}
            held = named.get(line.frequency, f"a step every {step / DAY:.3g} days")
            raise TradewindError(f"the record holds {held}. Give daily or sub-daily data.")
        _, first, count = np.unique(day_numbers(line.time), return_index=True, return_counts=True)
        whole = count >= int(DAY / step + 0.02)
        self._first, self._count = first[whole], count[whole]
        self.incomplete = int((~whole).sum())
        self.first_incomplete = str(line.time[first[np.argmin(whole)]])[:10]
        if not whole.any() or self.incomplete > 2 + whole.size / 10:
            raise TradewindError(
                f"{self.incomplete} of its {whole.size} days lack some of the steps that come "
                f"every {step / 3600:g} hours. Give whole days, all with the same step."
            )
        self.time = xr.DataArray(line.time[self._first], dims="time").dt.floor("D").values
        self.parts = self._parts()
        self.corrections: set[str] = set()

    def read(self, days: slice) -> np.ndarray:
        first, count = self._first[days], self._count[days]
        steps = self._record.read(slice(first[0], first[-1] + count[-1]))
        self.corrections |= corrections([steps.attrs])
        if steps.time.size == first.size:
            return steps.values
        return stretch_means(steps.values, first - first[0], count)

    def _parts(self) -> list[slice]:
        line, headers = self._record.timeline, self._record.headers
        assert headers[0].grid
        cells = headers[0].grid.points[0].size * int(self._count.max())
        file, step = line.file[self._first], line.step[self._first]
        chunk = step // np.array([header.chunk for header in headers])[file]
        edges = [0]
        for edge in np.flatnonzero(np.diff(chunk) | np.diff(file)) + 1:
            if (edge - edges[-1]) * cells >= _FEWEST_CELLS:
                edges.append(int(edge))
        most = max(_MOST_CELLS // cells, 1)
        return [
            slice(start, min(start + most, high))
            for low, high in pairwise([*edges, self._first.size])
            for start in range(low, high, most)
        ]
