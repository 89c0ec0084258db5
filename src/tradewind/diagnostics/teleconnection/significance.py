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
    """The denominator of Satterthwaite's degrees of freedom: the sum of variance**2 / (n - 1)."""

    @classmethod
    def of(cls, cases: xr.DataArray, dim: str) -> "Estimate":
        r"""Estimate the mean of independent samples. A point that any sample lacks is missing.

        Parameters
        ----------
        cases
            Two or more samples.
        dim
            The dimension that they lie along.

        Returns
        -------
        Estimate
            The mean, in the samples' units, and its squared standard error :math:`s^2 / n`.

        Notes
        -----
        Subtracting two estimates gives Welch's test, with Satterthwaite's degrees of freedom:

        .. math:: t = (\bar{x}_1 - \bar{x}_2) / \sqrt{s_1^2 / n_1 + s_2^2 / n_2}

        Examples
        --------
        >>> warm, cold = (xr.DataArray(x, dims="winter") for x in ([4, 6], [-1, 1]))
        >>> composite = Estimate.of(warm, "winter") - Estimate.of(cold, "winter")
        >>> float(composite.value), float(composite.variance), round(float(composite.p_value), 3)
        (5.0, 2.0, 0.072)
        """
        count = cases.sizes[dim]
        mean = cases.reduce(np.mean, dim, dtype=float, keep_attrs=False)
        apart = cases.transpose(dim, ...).values - mean.values
        variance = np.einsum("i...,i...->...", apart, apart) / (count * (count - 1))
        return cls(mean, mean.copy(data=variance), mean.copy(data=variance**2 / (count - 1)))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value - other.value, self.variance + other.variance, self.doubt + other.doubt
        )

    @property
    def p_value(self) -> xr.DataArray:
        """The two-sided p-value for a true value of zero. It is NaN where samples do not vary."""
        variance = self.variance.where(self.variance > 0)
        t = abs(self.value) / variance**0.5
        return 2 * xr.apply_ufunc(stdtr, variance**2 / self.doubt, -t)


def q_values(p: xr.DataArray, dims: Sequence[Hashable] = ("lat", "lon")) -> xr.DataArray:
    r"""Return Benjamini and Hochberg's adjusted p-values, separately for each map.

    Of the points with q at most 0.05, at most 5% are expected to be false discoveries, provided
    that the tests are independent or positively correlated.

    Parameters
    ----------
    p
        The p-values. Missing points stay missing, and do not count toward m.
    dims
        The dimensions of one map.

    Returns
    -------
    xarray.DataArray
        The q-values, from 0 to 1, in the shape of `p`.

    Notes
    -----
    For the :math:`i`-th smallest of :math:`m` p-values,

    .. math:: q_i = \min_{j \ge i} m p_j / j

    References
    ----------
    Benjamini and Hochberg (1995), J. Roy. Stat. Soc. B 57, 289-300.

    Examples
    --------
    >>> p = xr.DataArray([[0.01, 0.04], [0.03, 0.5]], dims=("lat", "lon"))
    >>> q_values(p).values.round(3).tolist()
    [[0.04, 0.053], [0.053, 0.5]]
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
    estimate: Estimate,
    pooled: Estimate | None,
    name: str,
    dims: Sequence[Hashable] = ("lat", "lon"),
) -> xr.Dataset:
    """Return a map with its `_p_value`, `_q_value` and `_pooled_p_value`.

    Parameters
    ----------
    estimate
        The map and its sampling error.
    pooled
        The same quantity, estimated with every member's winters as independent samples. If None,
        there is no pooled test.
    name
        The name of the map, and the prefix of its tests.
    dims
        The dimensions over which the false discovery rate is controlled.
    """
    p = estimate.p_value
    tests = {"p_value": p, "q_value": q_values(p, dims)}
    if pooled:
        tests["pooled_p_value"] = pooled.p_value
    return xr.Dataset({name: estimate.value} | {f"{name}_{key}": v for key, v in tests.items()})
