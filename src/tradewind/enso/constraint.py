"""Weighting the networks by observations, and the projection that follows (Zhu et al. 2025)."""

import numpy as np
import xarray as xr

from tradewind.errors import TradewindError


def weights(correlation: xr.DataArray) -> xr.DataArray:
    """The paper's Bayesian weights along `network`, in proportion to exp(r - 1)."""
    if correlation.isnull().any():
        raise TradewindError(
            "a network's output does not vary over the observed windows, so it has no weight. "
            "Train it for longer."
        )
    likelihood = xr.apply_ufunc(np.exp, correlation - 1)
    return likelihood / likelihood.sum("network")


def weigh(observed: xr.DataArray, estimated: xr.DataArray) -> xr.Dataset:
    """Skill, weights and anchors, from the windows that all products hold.

    Parameters
    ----------
    observed
        Amplitude (product, year).
    estimated
        Each network on the observed mean states (network, product, year).

    Notes
    -----
    One offset for each product gives a network that product's mean amplitude. Projections use the
    mean of these offsets.
    """
    shared = observed.dropna("year")
    correlation = xr.corr(estimated, shared, "year")
    weight = weights(correlation.mean("product", skipna=False))
    offsets = (shared - estimated).mean("year")
    fitted = xr.dot(estimated + offsets, weight, dim="network")
    return xr.Dataset(
        {
            "observed_amplitude": observed,
            "estimated_amplitude": fitted,
            "observed_correlation": correlation,
            "constrained_correlation": xr.corr(fitted, shared, "year"),
            "equal_weights_correlation": xr.corr(estimated.mean("network"), shared, "year"),
            "weight": weight,
            "effective_models": 1 / (weight**2).sum("network"),
            "anchor_offset": xr.dot(offsets, weight, dim="network"),
            "network_offset": offsets.mean("product"),
        }
    )


def combine(networks: xr.Dataset, emulated: xr.DataArray, equal: bool = False) -> xr.DataArray:
    """The mean of the anchored networks' outputs, with the weights of `weigh` or `equal` ones."""
    anchored = emulated + networks.network_offset
    if equal:
        return anchored.mean("network", skipna=False)
    return xr.dot(anchored, networks.weight, dim="network")


def constrain(networks: xr.Dataset, emulated: xr.DataArray, raw: xr.DataArray) -> xr.Dataset:
    """The weighted network's amplitude for each model's warming pattern, beside the model's own.

    Parameters
    ----------
    networks
        The result of `weigh`.
    emulated
        Each network on each model's mean states (network, scenario, model, year).
    raw
        The models' own amplitude (scenario, model, year).
    """
    by_model = combine(networks, emulated)
    projection, spread = across_models(by_model)
    raw_projection, raw_spread = across_models(raw)
    return xr.Dataset(
        {
            "projection_by_model": by_model,
            "projection": projection,
            "spread_warming_pattern_only": spread,
            "projection_equal_weights": across_models(combine(networks, emulated, equal=True))[0],
            "raw_by_model": raw,
            "raw_projection": raw_projection,
            "raw_spread": raw_spread,
        }
    )


def across_models(series: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Mean and standard deviation, in the years that all of a scenario's models reach.

    A mean over whichever models remain would jump where one of them ends.
    """
    count = series.count("model")
    count = count.where((count == series.notnull().any("year").sum("model")) & (count > 0))
    mean = series.sum("model") / count
    variance = ((series - mean) ** 2).sum("model") / (count - 1).where(count > 1)
    return mean, variance**0.5


def rank(networks: xr.Dataset) -> xr.DataArray:
    """Membership (group, network) of the `best` half by weight, rounded up, and the `remaining`."""
    place = np.argsort(np.argsort(-networks.weight.values, kind="stable"))
    best = place < (place.size + 1) // 2
    return xr.DataArray(
        [best, ~best], {"group": ["best", "remaining"], "network": networks.network.values}
    )
