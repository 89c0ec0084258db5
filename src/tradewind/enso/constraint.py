"""Weighting the networks by observations, and the projection that follows (Zhu et al. 2025)."""

import numpy as np
import xarray as xr

from tradewind.errors import TradewindError


def weights(correlation: xr.DataArray) -> xr.DataArray:
    r"""Compute the networks' Bayesian weights, in proportion to exp(r - 1).

    Parameters
    ----------
    correlation
        Each network's correlation r with the observed amplitude (network, ...).

    Returns
    -------
    xarray.DataArray
        Dimensionless weights of the same shape, which sum to 1 along `network`.

    Raises
    ------
    TradewindError
        If a correlation is missing, because a network's output is constant.

    Notes
    -----
    .. math:: w_k = \frac{\exp(r_k - 1)}{\sum_j \exp(r_j - 1)}

    As r lies between -1 and 1, no network can get more than e^2 (about 7.4) times the weight of
    another.

    References
    ----------
    Zhu et al. (2025), Nature Communications, doi:10.1038/s41467-025-63157-z, equation 6.

    Examples
    --------
    A correlation that is higher by ln 3 gives three times the weight:

    >>> weights(xr.DataArray([1, 1 - np.log(3)], dims="network")).values
    array([0.75, 0.25])
    """
    if correlation.isnull().any():
        raise TradewindError(
            "a network's output does not vary over the observed windows, so it has no weight. "
            "Train it for longer: raise `enso.network.max_epochs`."
        )
    likelihood = xr.apply_ufunc(np.exp, correlation - 1)
    return likelihood / likelihood.sum("network")


def plausibility(correlation: xr.DataArray, windows: int, window: int) -> xr.DataArray:
    """Compute sharper weights, in which every non-overlapping window of the record counts.

    The paper's likelihood is that of one window, and barely separates good networks from refuted
    ones. Here it is raised to the power of the record's length in windows, which is about five.

    Parameters
    ----------
    correlation
        As for `weights`.
    windows
        The number of overlapping windows in the record.
    window
        The years in a window.
    """
    likelihood = weights(correlation) ** ((windows + window - 1) / window)
    return likelihood / likelihood.sum("network")


def weigh(
    observed: xr.DataArray, estimated: xr.DataArray, scored: xr.DataArray | None = None
) -> xr.Dataset:
    """Score, weight and anchor the networks, on the windows that all products hold.

    Parameters
    ----------
    observed
        The observed amplitude (product, year), in K.
    estimated
        Each network's amplitude for the observed mean states (network, product, year), in K.
    scored
        The same for the mean states without ENSO's own residual, which then give all the
        correlations and so the weights. Without it, `estimated` gives them, as in the paper.

    Returns
    -------
    `weight` and `network_offset` (network); the weighted network's `estimated_amplitude` and
    `anchor_offset`; `effective_models`; `observed_amplitude`; and the correlations with it of each
    network, of the weighted network and of the equally weighted one.

    Notes
    -----
    Anchoring adds one offset for each product, which gives a network that product's mean amplitude.
    Projections use the mean of these offsets. The weighted network's correlation is in sample,
    since the same observations set the weights; `significance` allows for that.
    """
    shared = observed.dropna("year")
    scored = estimated if scored is None else scored
    correlation = xr.corr(scored, shared, "year")
    weight = weights(correlation.mean("product", skipna=False))
    offsets = (shared - estimated).mean("year")
    fitted = xr.dot(estimated + offsets, weight, dim="network")
    return xr.Dataset(
        {
            "observed_amplitude": observed,
            "estimated_amplitude": fitted,
            "observed_correlation": correlation,
            "constrained_correlation": xr.corr(
                xr.dot(scored, weight, dim="network"), shared, "year"
            ),
            "equal_weights_correlation": xr.corr(scored.mean("network"), shared, "year"),
            "weight": weight,
            "effective_models": 1 / (weight**2).sum("network"),
            "anchor_offset": xr.dot(offsets, weight, dim="network"),
            "network_offset": offsets.mean("product"),
        }
    )


def combine(networks: xr.Dataset, emulated: xr.DataArray, equal: bool = False) -> xr.DataArray:
    r"""Average the anchored outputs of the networks into the weighted network's amplitude.

    Parameters
    ----------
    networks
        The result of `weigh`.
    emulated
        Each network's amplitude (network, ...) before anchoring, in K.
    equal
        Whether to weight all networks equally, instead of by the observations.

    Returns
    -------
    xarray.DataArray
        The amplitude (...) in K.

    Notes
    -----
    With :math:`f_k` a network's output, :math:`b_k` its offset and :math:`w_k` its weight,

    .. math:: A = \sum_k w_k (f_k + b_k)

    Examples
    --------
    >>> networks = xr.Dataset(
    ...     {"weight": ("network", [0.75, 0.25]), "network_offset": ("network", [0, -0.5])}
    ... )
    >>> combine(networks, xr.DataArray([1, 2.5], dims="network")).item()
    1.25
    """
    anchored = emulated + networks.network_offset
    if equal:
        return anchored.mean("network", skipna=False)
    return xr.dot(anchored, networks.weight, dim="network")


def constrain(networks: xr.Dataset, emulated: xr.DataArray, raw: xr.DataArray) -> xr.Dataset:
    """Project amplitude as the paper does, by the weighted network on each warming pattern.

    Parameters
    ----------
    networks
        The result of `weigh`.
    emulated
        Each network's amplitude for each model's mean states (network, scenario, model, year), in
        K.
    raw
        The models' own amplitude (scenario, model, year), in K.

    Returns
    -------
    The constrained and the raw amplitude in K: for each model, and as the mean and standard
    deviation across models. `projection_equal_weights` is the mean with equal weights.
    """
    by_model = combine(networks, emulated)
    projection, spread = across_models(by_model)
    raw_projection, raw_spread = across_models(raw)
    return xr.Dataset(
        {
            "paper_projection_by_model": by_model,
            "paper_projection": projection,
            "spread_warming_pattern_only": spread,
            "projection_equal_weights": across_models(combine(networks, emulated, equal=True))[0],
            "raw_by_model": raw,
            "raw_projection": raw_projection,
            "raw_spread": raw_spread,
        }
    )


def across_models(series: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Compute the mean and the sample standard deviation across models.

    Both are missing in the years that only some of a scenario's models reach, because a mean over
    the remaining models would jump where one of them ends.

    Parameters
    ----------
    series
        Values (model, year, ...). A model without any value in a scenario is ignored there.

    Returns
    -------
    The mean and the standard deviation (year, ...). The latter needs two models.
    """
    count = series.count("model")
    count = count.where((count == series.notnull().any("year").sum("model")) & (count > 0))
    mean = series.sum("model") / count
    variance = ((series - mean) ** 2).sum("model") / (count - 1).where(count > 1)
    return mean, variance**0.5


def rank(networks: xr.Dataset) -> xr.DataArray:
    """Divide the networks into the `best` half by weight, rounded up, and the `remaining` ones.

    Parameters
    ----------
    networks
        The result of `weigh`.

    Returns
    -------
    Boolean membership (group, network).
    """
    # The sort is stable, so that equal weights are ranked in the order of the models.
    position = np.argsort(np.argsort(-networks.weight.values, kind="stable"))
    best = position < (position.size + 1) // 2
    return xr.DataArray(
        [best, ~best], {"group": ["best", "remaining"], "network": networks.network.values}
    )
