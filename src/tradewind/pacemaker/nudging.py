"""Restoring SST toward a target inside a mask."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tradewind.climate.land import is_atlantic


def pacific_mask(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """1 within 10 degrees of the equator and 0 beyond 20, from 150E to the Americas.

    It falls linearly to 0 at 130E. No Atlantic or Caribbean cell is in it.
    """
    taper = np.clip((20 - np.abs(lat)) / 10, 0, 1) * np.clip((lon - 130) / 20, 0, 1)
    return taper * ~is_atlantic(lat, lon)


@dataclass(frozen=True)
class Nudging:
    """Where, toward what and how fast."""

    mask: np.ndarray
    """From 0 to 1, on the emulator's cells."""
    target: Callable[[np.datetime64], np.ndarray]
    """SST in degC at a time. Cells where it is missing are left alone."""
    days: float = 2.0

    def __call__(self, sst: np.ndarray, time: np.datetime64, step_days: float) -> np.ndarray:
        """SST after one step. A step of `days` blends by the mask; longer ones repeat that."""
        ratio = step_days / self.days
        target = np.broadcast_to(self.target(time), self.mask.shape)
        inside = (self.mask > 0) & ~np.isnan(target)
        blend = 1 - (1 - self.mask[inside] * min(ratio, 1)) ** max(ratio, 1)
        nudged, before = sst.copy(), sst[..., inside]
        nudged[..., inside] = before + blend * (target[inside] - before)
        return nudged
