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


def constrain(
    observed: xr.DataArray, estimated: xr.DataArray, emulated: xr.DataArray, raw: xr.DataArray
) -> xr.Dataset:
    """The observation-weighted network's amplitude for each model's warming pattern.

    Parameters
    ----------
    observed
        Amplitude (product, year).
    estimated
        Each network on the observed mean states (network, product, year).
    emulated
        Each network on each model's mean states (network, scenario, model, year).
    raw
        The models' own amplitude (scenario, model, year).

    Notes
    -----
    The weighted network is anchored to each product by one offset, which gives it that product's
    mean amplitude. The projection uses the mean offset.
    """
    correlation = xr.corr(estimated, observed, "year")
    weight = weights(correlation.mean("product", skipna=False))
    fitted = xr.dot(estimated, weight, dim="network")
    offset = (observed - fitted).mean("year")
    by_model = xr.dot(emulated, weight, dim="network") + offset.mean()
    equal = estimated.mean("network", skipna=False)
    unweighted = emulated.mean("network", skipna=False) + (observed - equal).mean("year").mean()
    projection, spread = _across_models(by_model)
    raw_projection, raw_spread = _across_models(raw)
    return xr.Dataset(
        {
            "observed_amplitude": observed,
            "estimated_amplitude": fitted + offset,
            "observed_correlation": correlation,
            "constrained_correlation": xr.corr(fitted, observed, "year"),
            "weight": weight,
            "effective_models": 1 / (weight**2).sum(),
            "anchor_offset": offset,
            "projection_by_model": by_model,
            "projection": projection,
            "spread_warming_pattern_only": spread,
            "projection_equal_weights": _across_models(unweighted)[0],
            "raw_by_model": raw,
            "raw_projection": raw_projection,
            "raw_spread": raw_spread,
        }
    )


def _across_models(series: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Mean and standard deviation, in the years that all of a scenario's models reach.

    A mean over whichever models remain would jump where one of them ends.
    """
    count = series.count("model")
    count = count.where(count == series.notnull().any("year").sum("model"))
    mean = series.sum("model") / count
    variance = ((series - mean) ** 2).sum("model") / (count - 1).where(count > 1)
    return mean, variance**0.5
