"""Whether the networks follow the observed amplitude better than chance would."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from tradewind.climate import windows
from tradewind.enso.constraint import weigh, weights

_SPIN_UP = 50
"""Years of red noise to discard, so that a surrogate forgets its start at zero."""


def surrogates(
    observed: xr.DataArray, count: int, seed: int, window: int = windows.LENGTH
) -> xr.DataArray:
    """Generate series that are as smooth as the observed amplitude, but unrelated to it.

    Each is a running mean of red (AR(1)) noise. A window differs from the previous one by
    one year in and one year out, so the lag-1 autocorrelation of those differences estimates the
    noise's persistence. A real signal can only raise it, which makes the test conservative.

    Parameters
    ----------
    observed
        The observed amplitude (product, year), without gaps.
    count
        The number of series.
    seed
        The seed of the random numbers.
    window
        The years in a window.

    Returns
    -------
    The series (surrogate, year), in arbitrary units.
    """
    steps = observed.diff("year")
    persistence = float(xr.corr(steps, steps.shift(year=1), "year").mean().clip(0, 0.95))
    length = _SPIN_UP + observed.year.size + window - 1
    noise = lfilter(
        [1], [1, -persistence], np.random.default_rng(seed).standard_normal((count, length))
    )
    means = sliding_window_view(noise[:, _SPIN_UP:], window, axis=1).mean(axis=-1)
    return xr.DataArray(means, {"year": observed.year}, ("surrogate", "year"))


def significance(
    observed: xr.DataArray,
    estimated: xr.DataArray,
    count: int,
    seed: int,
    window: int = windows.LENGTH,
) -> xr.Dataset:
    """Test the correlations of `weigh` against surrogates, with one-sided p-values.

    To allow for selection, a network is compared with the best of all networks on each surrogate,
    and the weighted network with one that is weighted by that surrogate. Correlations are averaged
    over the products, which count as one record.

    Parameters
    ----------
    observed, estimated
        As for `weigh`. Only estimates from mean states without ENSO's own residual give a fair
        test: see `residual`.
    count, seed, window
        As for `surrogates`.

    Returns
    -------
    `p_value` (network), the weighted network's `constrained_p_value`, and `effective_windows`, the
    number of independent windows that the record is worth.

    Notes
    -----
    If k surrogates correlate at least as well as the observations, p = (k + 1) / (count + 1). The
    test does not allow for a slow drift in observed amplitude that has another cause, such as
    sparse early data.
    """
    observed = observed.dropna("year")
    estimated = estimated.sel(year=observed.year)
    actual = weigh(observed, estimated)
    # With unit-length anomalies, all the correlations come from one matrix product.
    null = _anomaly(surrogates(observed, count, seed, window))
    null /= _norm(null)
    estimated = _anomaly(estimated)
    products = xr.dot(estimated, null, dim="year", optimize=True)
    each = (products / _norm(estimated)).mean("product")
    weight = weights(each)
    weighted = xr.dot(estimated, weight, dim="network", optimize=True)
    combined = ((products * weight).sum("network") / _norm(weighted)).mean("product")

    def p_value(by_chance: xr.DataArray, found: xr.DataArray) -> xr.DataArray:
        # The observed record counts as one more draw, so that a p-value is never zero.
        return ((by_chance >= found.mean("product")).sum("surrogate") + 1) / (count + 1)

    return xr.Dataset(
        {
            "p_value": p_value(each.max("network"), actual.observed_correlation),
            "constrained_p_value": p_value(combined, actual.constrained_correlation),
            # The correlation of n independent pairs has the variance 1 / (n - 1).
            "effective_windows": 1 + 1 / (each**2).mean(),
        }
    )


def has_skill(tested: xr.Dataset, threshold: float) -> bool:
    """Return whether both the best network and the weighted network are significant.

    Parameters
    ----------
    tested
        The result of `significance`.
    threshold
        The largest p-value that counts as significant.
    """
    return bool(tested.p_value.min() <= threshold and tested.constrained_p_value <= threshold)


def _anomaly(series: xr.DataArray) -> xr.DataArray:
    return series - series.mean("year")


def _norm(anomaly: xr.DataArray) -> xr.DataArray:
    return xr.dot(anomaly, anomaly, dim="year") ** 0.5
