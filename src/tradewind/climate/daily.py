"""Daily means of a record of daily or shorter steps, read in parts that follow its chunks."""

from itertools import pairwise

import numpy as np
import xarray as xr

from tradewind.climate.calendars import block_means, day_numbers, seconds_since_1970
from tradewind.climate.record import Record, corrections
from tradewind.climate.time_axis import DAY
from tradewind.errors import TradewindError

_FEWEST_CELLS, _MOST_CELLS = 4_000_000, 48_000_000
"""The size of a part. Small ones reuse freed memory, which is faster than getting new pages."""


class DailyMeans:
    """The means of the complete days of a gridded record, computed on demand.

    Parameters
    ----------
    record
        Has daily or shorter time steps.

    Raises
    ------
    TradewindError
        If its steps are longer than a day, or more than about a tenth of its days are incomplete.

    Attributes
    ----------
    time
        The start of each complete day.
    parts
        Slices of days that fit in memory and, where possible, end with a chunk of the files.
    incomplete, first_incomplete
        How many days were left out because they lack a step and, if any were, the first date.
    corrections
        The corrections that the reader has made so far.
    """

    def __init__(self, record: Record) -> None:
        self._record = record
        time, frequency = record.timeline.time, record.timeline.frequency
        seconds = seconds_since_1970(time)
        # The median time step, taking the shorter of the two middle values, so that gaps are
        # ignored.
        step = np.sort(np.diff(seconds))[(seconds.size - 2) // 2] if seconds.size > 1 else DAY
        if frequency in ("mon", "yr") or step > 1.01 * DAY:
            named = {"mon": "monthly data", "yr": "annual data"}
            found = named.get(frequency, f"a step every {step / DAY:.3g} days")
            raise TradewindError(f"the record holds {found}. Give daily or sub-daily data.")
        _, first, count = np.unique(day_numbers(time), return_index=True, return_counts=True)
        # The 0.02 allows for rounding errors in the timestamps.
        complete = count >= int(DAY / step + 0.02)
        self._first, self._count = first[complete], count[complete]
        self.incomplete = int((~complete).sum())
        self.first_incomplete = str(time[first[np.argmin(complete)]])[:10]
        # A record may begin and end in mid-day. Many more incomplete days suggest mixed time steps.
        if not complete.any() or self.incomplete > 2 + complete.size / 10:
            raise TradewindError(
                f"{self.incomplete} of its {complete.size} days lack some of the steps that come "
                f"every {step / 3600:g} hours. Use complete days, all with the same step."
            )
        self.time = xr.DataArray(time[self._first], dims="time").dt.floor("D").values
        self.parts = self._parts()
        self.corrections: set[str] = set()

    def read(self, days: slice) -> np.ndarray:
        """Return daily means with `time` as the first axis, in canonical units.

        Parameters
        ----------
        days
            Positions in `time`, usually one of `parts`.
        """
        first, count = self._first[days], self._count[days]
        steps = self._record.read(slice(first[0], first[-1] + count[-1]))
        self.corrections |= corrections([steps.attrs])
        if steps.time.size == first.size:
            return steps.values
        return block_means(steps.values, first - first[0], count)

    def _parts(self) -> list[slice]:
        timeline, headers = self._record.timeline, self._record.headers
        assert headers[0].grid
        cells = headers[0].grid.points[0].size * int(self._count.max())
        file, step = timeline.file[self._first], timeline.step[self._first]
        chunk = step // np.array([header.chunk for header in headers])[file]
        # Cut where a chunk or a file ends, once a part is large enough to be worth a read.
        edges = [0]
        for edge in np.flatnonzero(np.diff(chunk) | np.diff(file)) + 1:
            if (edge - edges[-1]) * cells >= _FEWEST_CELLS:
                edges.append(int(edge))
        # A chunk that is too large for memory is split further.
        most = max(_MOST_CELLS // cells, 1)
        return [
            slice(start, min(start + most, high))
            for low, high in pairwise([*edges, self._first.size])
            for start in range(low, high, most)
        ]
