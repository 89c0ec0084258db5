"""Daily anomalies from a climatology, computed as the heights are read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tradewind.diagnostics.blocking.climatology import Climatology
from tradewind.diagnostics.blocking.days import Block, Days
from tradewind.diagnostics.blocking.settings import BlockingSettings


@dataclass(frozen=True, eq=False)
class Anomalies:
    """Daily heights minus their climatology, smoothed in time and computed as they are read.

    Parameters
    ----------
    days
        The daily maps. Without a `climatology` they are anomalies already, and are used unchanged.
    climatology
        The normal height of each day.
    smoothing_days
        The length of the trailing running mean.
    """

    days: Days
    climatology: Climatology | None = None
    smoothing_days: int = 1

    @classmethod
    def of(cls, heights: Days, settings: BlockingSettings) -> "Anomalies":
        """Compute the climatology of a record, and return its anomalies.

        Parameters
        ----------
        heights
            Full heights, spanning at least 360 days.
        settings
            Defines the climatology, and gives the running mean's length.

        Raises
        ------
        UnsuitableRecordError
            If the record is too short, or lacks years that the settings ask for.
        """
        return cls(heights, Climatology.of(heights, settings), settings.smoothing_days)

    def blocks(self, wanted: np.ndarray | None = None) -> Iterator[Block]:
        """Yield the anomalies in order, a few days at a time. No running mean crosses a gap.

        Parameters
        ----------
        wanted
            A boolean mask of the time steps needed; by default all. The days just before them are
            also yielded, because the running mean needs them.
        """
        if self.climatology is None:
            yield from self.days.blocks(wanted)
            return
        if wanted is not None:
            lags = range(self.smoothing_days)
            wanted = np.logical_or.reduce([np.roll(wanted, -lag) for lag in lags])
        numbers = self.days.numbers
        recent: list[np.ndarray] = []
        last = None
        for steps, heights in self.days.blocks(wanted):
            means = np.empty_like(heights)
            for step, (mean, height) in enumerate(zip(means, heights, strict=True), steps.start):
                anomaly = self.climatology.subtracted_from(height, step)
                before = recent if last == numbers[step] - 1 else []
                recent = [*before, anomaly][-self.smoothing_days :]
                np.divide(sum(recent[1:], recent[0]), len(recent), out=mean)
                last = numbers[step]
            yield steps, means
