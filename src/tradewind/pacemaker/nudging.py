"""Restoring SST toward a target inside a mask."""

from dataclasses import dataclass

import numpy as np

from tradewind.pacemaker.target import Target


@dataclass(frozen=True, eq=False)
class Nudging:
    """Restores SST toward a target. An emulator calls it on the SST after each step."""

    mask: np.ndarray
    """Weights from 0 to 1, on the emulator's cells."""
    target: Target
    days: float = 2.0
    """The time scale in days. At 0, SST is prescribed wherever the mask is above 0."""

    def weights(self, step_days: float) -> np.ndarray:
        """Return the target's share w of the SST after a step, on the emulator's cells.

        With r = step_days / days, the share is w = r * mask up to r = 1. A longer step repeats that
        blend, which gives w = 1 - (1 - mask)^r and never overshoots the target. If `days` is 0,
        w is 1 wherever the mask is above 0.

        Parameters
        ----------
        step_days
            The length of the step in days.
        """
        if self.days == 0:
            return (self.mask > 0).astype(float)
        ratio = step_days / self.days
        return 1 - (1 - self.mask * min(ratio, 1)) ** max(ratio, 1)

    def __call__(self, sst: np.ndarray, time: np.datetime64, step_days: float) -> np.ndarray:
        """Return (1 - w) sst + w target, with w from `weights`.

        Parameters
        ----------
        sst
            SST in degC, by (..., *cells).
        time
            The end of the step.
        step_days
            The length of the step in days.
        """
        weights = self.weights(step_days)
        return ((1 - weights) * sst + weights * self.target(time)).astype(sst.dtype)
