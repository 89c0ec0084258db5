"""Whether the networks follow the observed amplitude better than chance would."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from tradewind.climate import windows
from tradewind.enso.constraint import weigh, weights

_SPIN_UP = 50


def surrogates(observed: xr.DataArray, count: int, seed: int) -> xr.DataArray:
    """Series (surrogate, year) that overlap as the windows do, and owe nothing to the mean state.

    Each is a running mean of red noise. A window differs from the last by one year in and one out,
    so those differences show the noise's persistence. Any real signal only raises it.
    """
    steps = observed.diff("year")
    kept = float(xr.corr(steps, steps.shift(year=1), "year").mean().clip(0, 0.95))
    length = _SPIN_UP + observed.year.size + windows.LENGTH - 1
    noise = lfilter([1], [1, -kept], np.random.default_rng(seed).standard_normal((count, length)))
    means = sliding_window_view(noise[:, _SPIN_UP:], windows.LENGTH, axis=1).mean(axis=-1)
    return xr.DataArray(means, {"year": observed.year}, ("surrogate", "year"))


def significance(
    observed: xr.DataArray, estimated: xr.DataArray, count: int, seed: int
) -> xr.Dataset:
    """One-sided p-values of the correlations of `weigh`, averaged over products.

    A network is compared with the best of all networks on each surrogate, and the weighted network
    with one that is weighted by that surrogate. The products count as one record.
    """
    observed = observed.dropna("year")
    estimated = estimated.sel(year=observed.year)
    actual = weigh(observed, estimated)
    chance = _anomaly(surrogates(observed, count, seed))
    chance /= _norm(chance)
    estimated = _anomaly(estimated)
    products = xr.dot(estimated, chance, dim="year", optimize=True)
    each = (products / _norm(estimated)).mean("product")
    weight = weights(each)
    weighted = xr.dot(estimated, weight, dim="network", optimize=True)
    together = ((products * weight).sum("network") / _norm(weighted)).mean("product")

    def p_value(null: xr.DataArray, found: xr.DataArray) -> xr.DataArray:
        return ((null >= found.mean("product")).sum("surrogate") + 1) / (count + 1)

    return xr.Dataset(
        {
            "p_value": p_value(each.max("network"), actual.observed_correlation),
            "constrained_p_value": p_value(together, actual.constrained_correlation),
            # The correlation of n independent pairs has the variance 1 / (n - 1).
            "effective_windows": 1 + 1 / (each**2).mean(),
        }
    )


def has_skill(tested: xr.Dataset, threshold: float) -> bool:
    """Whether the best network and the weighted one both pass."""
    return bool(tested.p_value.min() <= threshold and tested.constrained_p_value <= threshold)


def _anomaly(series: xr.DataArray) -> xr.DataArray:
    return series - series.mean("year")


def _norm(anomaly: xr.DataArray) -> xr.DataArray:
    return xr.dot(anomaly, anomaly, dim="year") ** 0.5
