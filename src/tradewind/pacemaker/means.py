"""Daily or monthly means of samples that arrive a step at a time."""

import numpy as np

from tradewind.pacemaker.emulator import Arrays, Frequency, Samples


class Means:
    """Holds only the sum of the period that is still open."""

    def __init__(self, frequency: Frequency, saved: Arrays) -> None:
        self._unit = "datetime64[D]" if frequency == "daily" else "datetime64[M]"
        self._open: dict[int, tuple[np.ndarray, int]] = {}
        if saved:
            self._open[int(saved["period"])] = saved["sum"], int(saved["count"])

    def add(self, samples: Samples, now: np.datetime64) -> Samples | None:
        """The means of the periods that have ended by `now`, dated by their starts."""
        periods = samples.times.astype(self._unit).astype(int)
        for period, first, count in zip(
            *np.unique(periods, return_index=True, return_counts=True), strict=True
        ):
            total = samples.values[:, first : first + count].sum(axis=1, dtype=float)
            if earlier := self._open.get(period):
                total, count = total + earlier[0], count + earlier[1]
            self._open[int(period)] = total, int(count)
        current = now.astype(self._unit).astype(int)
        ended = {period: self._open.pop(period) for period in [*self._open] if period < current}
        if not ended:
            return None
        means = [(total / count).astype(np.float32) for total, count in ended.values()]
        return Samples(np.array([*ended]).astype(self._unit), np.stack(means, axis=1))

    def save(self) -> Arrays:
        if not self._open:
            return {}
        ((period, (total, count)),) = self._open.items()
        return {"period": np.array(period), "sum": total, "count": np.array(count)}
