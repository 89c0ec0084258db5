"""SST at any time, from monthly means."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np

Interpolation = Literal["mean-preserving", "linear"]


class Target:
    """A continuous, finite SST in degC. A time depends on the months within two of its own.

    `monthly` gives the mean of a month, counted from January of year 0. "mean-preserving" joins
    one parabola for each month, which has that month's mean. "linear" joins the means at the
    months' middles, which damps them.
    """

    def __init__(
        self,
        monthly: Callable[[int], np.ndarray],
        interpolation: Interpolation = "mean-preserving",
    ) -> None:
        self._monthly = lru_cache(maxsize=8)(monthly)
        self._linear = interpolation == "linear"

    def __call__(self, time: np.datetime64) -> np.ndarray:
        month = time.astype("datetime64[M]")
        start, end = (month + np.arange(2)).astype("datetime64[s]")
        x = float((time - start) / (end - start))
        if self._linear:
            return self._sum(month, np.array([max(0.5 - x, 0), 1 - abs(x - 0.5), max(x - 0.5, 0)]))
        edge = np.array([-1, 7, 7, -1]) / 12  # at the boundary between the middle two of four
        weights = np.r_[edge, 0] * (1 - x) * (1 - 3 * x) + np.r_[0, edge] * x * (3 * x - 2)
        weights[2] += 6 * x * (1 - x)
        return self._sum(month, weights)

    def mean(self, time: np.datetime64) -> np.ndarray:
        """Its mean over the month that holds `time`."""
        weights = np.array([1, 6, 1]) / 8 if self._linear else np.ones(1)
        return self._sum(time.astype("datetime64[M]"), weights)

    def _sum(self, middle: np.datetime64, weights: np.ndarray) -> np.ndarray:
        first = int(middle.astype(int)) + 1970 * 12 - weights.size // 2
        return np.add.reduce([w * self._monthly(first + n) for n, w in enumerate(weights)])
