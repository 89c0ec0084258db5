"""Restoring SST toward a target inside a mask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_array_api_obj, is_numpy_array

from tradewind.pacemaker.clock import Time
from tradewind.pacemaker.target import Target


@dataclass(frozen=True, eq=False)
class Nudging:
    """Restores SST toward a target. An emulator calls it on the SST after each step."""

    mask: np.ndarray
    """Weights from 0 to 1, on the emulator's cells."""
    target: Target
    days: float = 2.0
    """The time scale in days. At 0, SST is prescribed wherever the mask is above 0."""

    @property
    def prescribes_all(self) -> bool:
        """Whether SST is prescribed in every cell, so that an ocean model has nothing to do."""
        return self.days == 0 and bool((self.mask > 0).all())

    def weights(self, step_days: float) -> np.ndarray:
        """Return the target's share w of the SST after a step, on the emulator's cells.

        Parameters
        ----------
        step_days
            The length of the step in days.

        Returns
        -------
        numpy.ndarray
            Weights from 0 to 1, in the shape of the mask.

        Notes
        -----
        With the mask :math:`m` and :math:`r` = `step_days` / `days`, the share is :math:`r m` up to
        :math:`r = 1`. A longer step repeats that blend, and so never overshoots the target:

        .. math:: w = 1 - (1 - m)^r

        If `days` is 0, the share is 1 wherever the mask is above 0.

        Examples
        --------
        >>> nudging = Nudging(np.array([0, 0.5, 1]), Target(lambda month: np.zeros(3)), days=2)
        >>> nudging.weights(1).tolist(), nudging.weights(4).tolist()
        ([0.0, 0.25, 0.5], [0.0, 0.75, 1.0])
        """
        if self.days == 0:
            return (self.mask > 0).astype(float)
        ratio = step_days / self.days
        return 1 - (1 - self.mask * min(ratio, 1)) ** max(ratio, 1)

    def __call__(self, sst: Any, time: Time, step_days: float) -> Any:
        """Return (1 - w) sst + w target, with w from `weights`, in the type of `sst`.

        Parameters
        ----------
        sst
            SST in degC, by (..., *cells): an array of NumPy, torch or any other library of the
            array API. It stays on its device.
        time
            The end of the step.
        step_days
            The length of the step in days.

        Returns
        -------
        array
            The nudged SST in degC, with the shape, precision and device of `sst`.

        Examples
        --------
        >>> nudging = Nudging(np.array([0, 0.5, 1]), Target(lambda month: np.full(3, 28.0)))
        >>> nudging(np.full(3, 26.0), np.datetime64("2000-01-15"), step_days=2).round(6).tolist()
        [26.0, 27.0, 28.0]
        """
        weights = self.weights(step_days)
        kept, added = 1 - weights, weights * self.target(time)
        if is_numpy_array(sst) or not is_array_api_obj(sst):
            return (kept * sst + added).astype(sst.dtype)
        # In the array's own precision, since not every device has float64.
        xp, like = array_namespace(sst), {"dtype": sst.dtype, "device": device(sst)}
        return xp.asarray(kept, **like) * sst + xp.asarray(added, **like)
