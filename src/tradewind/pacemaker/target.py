"""The target of the nudging: SST at any time, interpolated from monthly means."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np

from tradewind.pacemaker.clock import Time, within_month

Interpolation = Literal["mean-preserving", "linear"]


class Target:
    """A continuous, finite SST in degC. A time depends on the months within two of its own.

    "linear" joins the means at the middles of the months, which damps them. "mean-preserving" gives
    each month a parabola with that month's mean.

    Parameters
    ----------
    monthly
        Returns the mean of a month, which is counted from January of year 0.
    interpolation
        "mean-preserving" or "linear".

    Notes
    -----
    At the fraction :math:`x` of a month whose mean is :math:`m`, the parabola is

    .. math:: a (1 - x) (1 - 3x) + b x (3x - 2) + 6 m x (1 - x)

    The values :math:`a` and :math:`b` at the month's start and end weigh the four nearest means by
    (-1, 7, 7, -1) / 12.

    Examples
    --------
    An April that is 8 K warmer than the other months keeps only 6 K under linear interpolation.

    >>> def monthly(month):
    ...     return np.array(28.0 if month % 12 == 3 else 20.0)
    >>> april = np.datetime64("2000-04-10")
    >>> float(Target(monthly).mean(april)), float(Target(monthly, "linear").mean(april))
    (28.0, 26.0)
    """

    def __init__(
        self,
        monthly: Callable[[int], np.ndarray],
        interpolation: Interpolation = "mean-preserving",
    ) -> None:
        self._monthly = lru_cache(maxsize=8)(monthly)
        self._linear = interpolation == "linear"

    def __call__(self, time: Time) -> np.ndarray:
        """Return the SST at an instant, in the shape of the monthly means."""
        month, x = within_month(time)
        if self._linear:
            return self._weighted_sum(
                month, np.array([max(0.5 - x, 0), 1 - abs(x - 0.5), max(x - 0.5, 0)])
            )
        # These weights on four months' means give the value between the middle two. Neighbouring
        # parabolas share that value, which makes the curve continuous.
        edge = np.array([-1, 7, 7, -1]) / 12
        weights = np.r_[edge, 0] * (1 - x) * (1 - 3 * x) + np.r_[0, edge] * x * (3 * x - 2)
        weights[2] += 6 * x * (1 - x)
        return self._weighted_sum(month, weights)

    def mean(self, time: Time) -> np.ndarray:
        """Return the mean of the interpolated SST over one month.

        Parameters
        ----------
        time
            Any time in that month.
        """
        # The mean of the two straight pieces that cross a month is (1, 6, 1) / 8.
        weights = np.array([1, 6, 1]) / 8 if self._linear else np.ones(1)
        return self._weighted_sum(within_month(time)[0], weights)

    def _weighted_sum(self, middle: np.datetime64, weights: np.ndarray) -> np.ndarray:
        """Combine the means of an odd number of months, centred on `middle`."""
        first = int(middle.astype(int)) + 1970 * 12 - weights.size // 2
        return np.add.reduce([w * self._monthly(first + n) for n, w in enumerate(weights)])
