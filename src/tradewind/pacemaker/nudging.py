"""Restoring SST toward a target inside a mask."""

from dataclasses import dataclass

import numpy as np

from tradewind.pacemaker.target import Target


@dataclass(frozen=True, eq=False)
class Nudging:
    """Where, toward what and how fast."""

    mask: np.ndarray
    """From 0 to 1, on the emulator's cells."""
    target: Target
    days: float = 2.0
    """The time scale. At 0, SST is prescribed wherever the mask is above 0."""

    def weights(self, step_days: float) -> np.ndarray:
        """The target's share after a step: the mask for one of `days`. Longer ones repeat that."""
        if self.days == 0:
            return (self.mask > 0).astype(float)
        ratio = step_days / self.days
        return 1 - (1 - self.mask * min(ratio, 1)) ** max(ratio, 1)

    def __call__(self, sst: np.ndarray, time: np.datetime64, step_days: float) -> np.ndarray:
        """SST in degC, by (..., *cells), after a step that ends at `time`."""
        weights = self.weights(step_days)
        return ((1 - weights) * sst + weights * self.target(time)).astype(sst.dtype)
