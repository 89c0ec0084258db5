"""Two-sided t-tests at each point of a map, and control of false discoveries over the map."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import stdtr


@dataclass(frozen=True)
class Estimate:
    """A mean, or a difference of independent means, with its sampling error.

    `(Estimate.of(a, "winter") - Estimate.of(b, "winter")).p_value` is Welch's test.
    """

    value: xr.DataArray
    variance: xr.DataArray
    """The squared standard error."""
    doubt: xr.DataArray
    """The sum over its means of variance squared by degrees of freedom (Satterthwaite)."""

    @classmethod
    def of(cls, cases: xr.DataArray, dim: str) -> "Estimate":
        """The mean of two or more independent cases. A point that any case lacks is missing."""
        count = cases.sizes[dim]
        mean = cases.reduce(np.mean, dim, dtype=float, keep_attrs=False)
        variance = cases.reduce(np.var, dim, dtype=float, ddof=1, keep_attrs=False) / count
        return cls(mean, variance, variance**2 / (count - 1))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value - other.value, self.variance + other.variance, self.doubt + other.doubt
        )

    @property
    def p_value(self) -> xr.DataArray:
        """For a true value of zero. Missing where the cases do not vary, so that no test exists."""
        variance = self.variance.where(self.variance > 0)
        t = abs(self.value) / variance**0.5
        return 2 * xr.apply_ufunc(stdtr, variance**2 / self.doubt, -t)


def q_values(p: xr.DataArray, dims: Sequence[Hashable] = ("lat", "lon")) -> xr.DataArray:
    """Benjamini and Hochberg's adjusted p-values over each map. Missing points are not counted.

    Of the points with q at most 0.05, at most 5% are expected to be false discoveries.
    """
    from scipy.stats import false_discovery_control  # slow to import, and figures do not need it

    ordered = p.transpose(..., *dims)
    maps = ordered.values.reshape(-1, np.prod([p.sizes[dim] for dim in dims]))
    q = np.full(maps.shape, np.nan)
    for row, values in zip(q, maps, strict=True):
        present = ~np.isnan(values)
        row[present] = false_discovery_control(values[present])
    return ordered.copy(data=q.reshape(ordered.shape)).transpose(*p.dims)


def tested(
    estimate: Estimate, pooled: Estimate, name: str, dims: Sequence[Hashable] = ("lat", "lon")
) -> xr.Dataset:
    p = estimate.p_value
    tests = {"p_value": p, "q_value": q_values(p, dims), "pooled_p_value": pooled.p_value}
    return xr.Dataset({name: estimate.value} | {f"{name}_{key}": v for key, v in tests.items()})
