"""The predictive interval of one 30-year window's amplitude, and its four sources."""

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.climate import windows
from tradewind.enso.constraint import across_models, combine
from tradewind.errors import TradewindError

LAG = 5
"""Years between the windows compared: longer than ENSO's memory, shorter than the climate's."""


def sampling_variance(steps: xr.DataArray, dim: str) -> xr.DataArray:
    """The variance that chance gives a window's amplitude, from its changes over `LAG` years.

    Such a change exchanges `LAG` of a window's years for others, and slow errors cancel in it.
    """
    return (steps**2).mean(dim) * windows.LENGTH / (2 * LAG)


def calibrate(
    networks: xr.Dataset, skill: xr.Dataset, emulated: xr.DataArray, raw: xr.DataArray
) -> xr.Dataset:
    """Add to the result of `weigh` all that `predict` needs.

    Parameters
    ----------
    skill
        Each network's `validation_skill`.
    emulated, raw
        As for `constrain`, in the future windows up to the horizon.
    """
    observed = networks.observed_amplitude.dropna("year")
    if observed.year.size < 2 * LAG:
        raise TradewindError(
            f"the observations share {observed.year.size} windows, and {2 * LAG} are needed to "
            "measure their variability. Give longer records."
        )
    steps, followed = (x - x.shift(year=LAG) for x in (observed, networks.estimated_amplitude))
    # Averaging damps the networks' response, so what they explain is removed at its best scale.
    unexplained = 1 - xr.corr(steps, followed, "year").clip(0) ** 2
    variance = (sampling_variance(steps, "year") * unexplained).mean("product")
    separate = (observed.year.size + windows.LENGTH - 1) / windows.LENGTH
    # The paper's likelihood is that of one window. The record holds `separate` of them.
    likelihood = (networks.weight / networks.weight.max()) ** separate
    networks = networks.assign(skill).assign(
        plausibility=likelihood / likelihood.sum(),
        # The anchor is the mean of the same noise over the record.
        relative_variability=(variance * (1 + 1 / separate)) ** 0.5 / observed.mean(),
    )
    return networks.assign(disagreement_scale=_disagreement_scale(networks, emulated, raw))


def _disagreement_scale(networks: xr.Dataset, emulated: xr.DataArray, raw: xr.DataArray) -> float:
    """How much of the variance between networks the models' own amplitudes bear out.

    Networks differ because their models do, and because each errs on unfamiliar patterns; the
    second kind averages out. So each model is predicted by the other networks, and the error that
    validation does not explain is compared with the networks' variance on the same patterns.
    """
    chance, offset = networks.plausibility, networks.network_offset
    if chance.size == 1:
        return np.nan
    own = {"network": "model"}
    others = chance * (chance.network != raw.model)
    predicted = xr.dot(emulated + offset, others / others.sum("network"), dim="network")
    error = (raw + offset.rename(own) - predicted) ** 2 - networks.validation_rmse.rename(own) ** 2
    scatter = _moments(chance, emulated + offset)[1]
    found, claimed = (part.weighted(chance.rename(own)).mean() for part in (error, scatter))
    return max(float(found / claimed.clip(1e-12)), float((chance**2).sum()))


def _moments(chance: xr.DataArray, each: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    mean = xr.dot(each, chance, dim="network")
    return mean, xr.dot((each - mean) ** 2, chance, dim="network")


def predict(networks: xr.Dataset, emulated: xr.DataArray, level: float) -> xr.Dataset:
    """The interval, its standard deviation, and that of each `source`; their squares add up.

    Parameters
    ----------
    networks
        The result of `calibrate`.
    emulated
        Each network's output. With a dimension `model`, the real warming pattern is taken to be
        one more draw from those models'. Without it, the pattern is given.

    Notes
    -----
    The centre has the paper's weights. The spread about it is that of a real world that behaves
    as the plausible models do, so weight left on refuted networks counts as disagreement.

    A source that one model cannot measure is missing, and the interval omits it.
    """
    chance = networks.plausibility
    centre = combine(networks, emulated)
    plausible, scatter = _moments(chance, emulated + networks.network_offset)
    pattern, models = 0 * centre, xr.DataArray(1)
    if "model" in emulated.dims:
        models = centre.count("model").clip(1)
        centre, scatter = across_models(centre)[0], across_models(scatter)[0]
        plausible, spread = across_models(plausible)
        pattern = spread**2 * (1 + 1 / models)
    scatter = networks.disagreement_scale * scatter
    apart = scatter + (plausible - centre) ** 2
    square = centre**2 + pattern.fillna(0) + apart.fillna(0)
    emulator = (chance * networks.emulator_error**2).sum() + networks.anchor_offset.var()
    parts = xr.Dataset(
        {
            "warming_pattern": pattern,
            "network_disagreement": apart,
            "emulator_error": emulator + 0 * centre,
            "internal_variability": networks.relative_variability**2 * square,
        }
    ).to_dataarray("source")
    variance = parts.sum("source", min_count=1)
    # Welch and Satterthwaite: the parts that are measured across a few models are uncertain too.
    doubt = pattern.fillna(0) ** 2 / (models - 1).clip(1)
    doubt = doubt + scatter.fillna(0) ** 2 * (chance**2).sum()
    freedom = 1 / (doubt / variance**2).clip(1e-6)
    half = xr.apply_ufunc(stats.t.ppf, (1 + level) / 2, freedom) * variance**0.5
    return xr.Dataset(
        {
            "projection": centre,
            "projection_lower": (centre - half).clip(0),
            "projection_upper": centre + half,
            "predictive_spread": variance**0.5,
            "spread_by_source": parts**0.5,
        }
    )
