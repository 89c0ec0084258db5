"""The interval of the weighted network's amplitude for a given warming pattern."""

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.climate import windows
from tradewind.enso.constraint import combine, plausibility
from tradewind.errors import TradewindError

LAG = 5
"""Years between two compared windows: longer than ENSO's memory, but too short for a trend."""


def sampling_variance(steps: xr.DataArray, dim: str, window: int) -> xr.DataArray:
    """Estimate the variance that chance alone gives a window's amplitude.

    Parameters
    ----------
    steps
        Changes in amplitude, or in its error, between windows `LAG` years apart, in K.
    dim
        The dimension to average over.
    window
        The years in a window.

    Returns
    -------
    The variance in K^2.

    Notes
    -----
    Such a change exchanges `LAG` of a window's years for others, and slow errors cancel in it:

        variance = mean(steps^2) * window / (2 * LAG)

    This takes blocks of `LAG` years to be independent of one another.
    """
    return (steps**2).mean(dim) * window / (2 * LAG)


def calibrate(
    networks: xr.Dataset,
    skill: xr.Dataset,
    emulated: xr.DataArray,
    raw: xr.DataArray,
    window: int = windows.LENGTH,
) -> xr.Dataset:
    """Measure the parameters of the predictive interval, which `predict` needs.

    Parameters
    ----------
    networks
        The result of `weigh`.
    skill
        Each network's `validation_skill`.
    emulated, raw
        As for `constrain`, in the future windows up to the horizon.
    window
        The years in a window.

    Returns
    -------
    `networks` and `skill` together, with three more variables. `plausibility` (network) is the
    weight when every non-overlapping observed window counts. `relative_variability` is the sampling
    noise as a fraction of amplitude. `disagreement_scale` is the factor on the variance between
    networks, and is missing for one network.

    Raises
    ------
    TradewindError
        If the products share fewer than `2 * LAG` windows.
    """
    observed = networks.observed_amplitude.dropna("year")
    if observed.year.size < 2 * LAG:
        raise TradewindError(
            f"the observations share {observed.year.size} windows, and {2 * LAG} are needed to "
            "measure their variability. Give longer records."
        )
    estimated = networks.estimated_amplitude
    steps, estimated_steps = (x - x.shift(year=LAG) for x in (observed, estimated))
    # Averaging damps the networks' response, so what they explain is removed at its best scale.
    unexplained = 1 - xr.corr(steps, estimated_steps, "year").clip(0) ** 2
    variance = (sampling_variance(steps, "year", window) * unexplained).mean("product")
    independent = (observed.year.size + window - 1) / window
    correlation = networks.observed_correlation.mean("product")
    networks = networks.assign(skill).assign(
        plausibility=plausibility(correlation, observed.year.size, window),
        # The anchor is a mean of the same noise over the record, which adds 1 / independent.
        relative_variability=(variance * (1 + 1 / independent)) ** 0.5 / observed.mean(),
    )
    return networks.assign(disagreement_scale=_disagreement_scale(networks, emulated, raw))


def _disagreement_scale(networks: xr.Dataset, emulated: xr.DataArray, raw: xr.DataArray) -> float:
    """Estimate how much of the variance between networks is real, from the models' amplitudes.

    Networks differ because their models do, and because each makes errors on unfamiliar patterns.
    The second kind averages out. So each model is predicted by the other networks, and the error
    that validation does not explain is compared with the networks' variance on the same patterns.
    """
    weight, offset = networks.plausibility, networks.network_offset
    if weight.size == 1:
        return np.nan
    as_model = {"network": "model"}
    others = weight * (weight.network != raw.model)
    predicted = xr.dot(emulated + offset, others / others.sum("network"), dim="network")
    error = (raw + offset.rename(as_model) - predicted) ** 2
    error = error - networks.validation_rmse.rename(as_model) ** 2
    scatter = _moments(weight, emulated + offset)[1]
    found, claimed = (x.weighted(weight.rename(as_model)).mean() for x in (error, scatter))
    # The floor is the variance of the weighted mean of the networks, if they were independent.
    return max(float(found / claimed.clip(1e-12)), float((weight**2).sum()))


def _moments(weight: xr.DataArray, each: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Return the mean and the variance across networks, weighted by plausibility."""
    mean = xr.dot(each, weight, dim="network")
    return mean, xr.dot((each - mean) ** 2, weight, dim="network")


def predict(networks: xr.Dataset, emulated: xr.DataArray, level: float) -> xr.Dataset:
    """Compute the predictive interval of the amplitude, and the spread from each source.

    Parameters
    ----------
    networks
        The result of `calibrate`.
    emulated
        Each network's amplitude (network, ...), in K.
    level
        The probability that the interval holds the amplitude, such as 0.9.

    Returns
    -------
    `projection`, `projection_lower`, `projection_upper`, `predictive_spread` and
    `spread_by_source`, all in K. The squares of the sources add up to that of the spread. That
    of the warming pattern is 0, since the pattern is given.

    Notes
    -----
    The interval is projection +/- t * predictive_spread, cut off at zero. Student's t has
    Welch-Satterthwaite degrees of freedom.

    The centre uses the weights exp(r - 1). The spread about it is that of a world that behaves as
    the plausible models do, so weight left on refuted networks counts as disagreement.

    A source that cannot be measured with one model is missing, and the interval omits it. No source
    covers an error that all the models share.
    """
    weight = networks.plausibility
    centre = combine(networks, emulated)
    plausible, scatter = _moments(weight, emulated + networks.network_offset)
    scatter = networks.disagreement_scale * scatter
    disagreement = scatter + (plausible - centre) ** 2
    # Sampling noise is proportional to the amplitude, which is itself uncertain.
    mean_square = centre**2 + disagreement.fillna(0)
    # The products disagree on the mean amplitude, which makes the anchor uncertain.
    emulator = (weight * networks.emulator_error**2).sum() + networks.anchor_offset.var()
    parts = xr.Dataset(
        {
            "warming_pattern": 0 * centre,
            "network_disagreement": disagreement,
            "emulator_error": emulator + 0 * centre,
            "internal_variability": networks.relative_variability**2 * mean_square,
        }
    ).to_dataarray("source")
    variance = parts.sum("source", min_count=1)
    # Welch-Satterthwaite degrees of freedom: a variance measured on a few models is uncertain too.
    variance_error = scatter.fillna(0) ** 2 * (weight**2).sum()
    freedom = 1 / (variance_error / variance**2).clip(1e-6)
    half_width = xr.apply_ufunc(stats.t.ppf, (1 + level) / 2, freedom) * variance**0.5
    return xr.Dataset(
        {
            "projection": centre,
            "projection_lower": (centre - half_width).clip(0),
            "projection_upper": centre + half_width,
            "predictive_spread": variance**0.5,
            "spread_by_source": parts**0.5,
        }
    )
