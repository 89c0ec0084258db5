"""The headline projection: the observed amplitude times a relative change from the models.

The anchored baseline takes the geometric mean of the models' own changes. The networks move the
projection away from it only as far as left-out families of models show that they help.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.enso import interval
from tradewind.enso.constraint import across_models

CANDIDATES = ("reweighted", "networks")
"""The two uses of the networks: to weight the models' own changes, or to predict the change."""
_SMALLEST = 0.05
"""A network's output can be negative, so it is held above this many K before its logarithm."""


def evidence(
    raw: xr.DataArray,
    emulated: xr.DataArray,
    plausibility: xr.DataArray,
    related: xr.DataArray,
    base: np.ndarray,
) -> xr.Dataset:
    """Gather all that the models tell about the change in amplitude.

    Parameters
    ----------
    raw
        The models' own amplitude (model, scenario, year), in K.
    emulated
        Each network's amplitude for the models' mean states (network, model, scenario, year), in K.
    plausibility
        Each network's plausibility (truth, network) when a model's history is the observed record.
    related
        Whether two models (truth, model) are of one family.
    base
        The last years of the windows whose mean amplitude is the base of every change.

    Returns
    -------
    `change` and `emulated_change`, the logarithms of amplitude over its base; each model's `base`
    in K; `history`, its `change` in the base windows; and `plausibility` and `related`.
    """
    emulated = emulated.clip(_SMALLEST)
    own, estimated = (x.sel(year=base).mean("year") for x in (raw, emulated))
    change = xr.ufuncs.log(raw / own)
    return xr.Dataset(
        {
            "change": change,
            "emulated_change": np.log(emulated / estimated),
            "base": own,
            "history": change.sel(year=base).rename(year="base_year"),
            "plausibility": plausibility,
            "related": related,
        }
    )


def changes(models: xr.Dataset, plausibility: xr.DataArray, used: xr.DataArray) -> xr.Dataset:
    r"""Predict the logarithm of the relative change by the baseline and by each candidate.

    Parameters
    ----------
    models
        The result of `evidence`.
    plausibility
        Each network's plausibility (network, ...) for the record to be predicted.
    used
        Whether each model (model, ...) may be used, for its change, its pattern and its network.

    Returns
    -------
    xarray.Dataset
        `anchored`, and each of `CANDIDATES`, as natural logarithms of a ratio of amplitudes. They
        are missing where no model is used.

    Notes
    -----
    Let :math:`c_j` be the change of model :math:`j`, :math:`e_{kj}` the change that network
    :math:`k` gives for its warming pattern, and :math:`p` the plausibility, normalised over the
    :math:`n` models that are used. Then `anchored`, `reweighted` and `networks` are

    .. math::
        \frac{1}{n} \sum_j c_j, \qquad \sum_j p_j c_j, \qquad \frac{1}{n} \sum_{k,j} p_k e_{kj}

    Examples
    --------
    >>> models = xr.Dataset({"change": ("model", [0, 0.4])}, {"model": ["a", "b"]})
    >>> models["emulated_change"] = models.change.expand_dims(network=["a", "b"])
    >>> plausibility = xr.DataArray([0.75, 0.25], {"network": ["a", "b"]})
    >>> found = changes(models, plausibility, xr.ones_like(models.model, bool))
    >>> found.anchored.item(), found.reweighted.item(), found.networks.item()
    (0.2, 0.1, 0.2)
    """
    networks = plausibility * used.rename(model="network")
    on_patterns = _mean(models.emulated_change, used, "model")
    return xr.Dataset(
        {
            "anchored": _mean(models.change, used, "model"),
            "reweighted": _mean(models.change, networks.rename(network="model"), "model"),
            "networks": _mean(on_patterns, networks, "network"),
        }
    )


def _mean(values: xr.DataArray, weights: xr.DataArray, dim: str) -> xr.DataArray:
    return values.weighted(weights.astype(float)).mean(dim)


def _left_out(models: xr.Dataset) -> tuple[xr.Dataset, xr.DataArray, xr.DataArray]:
    """Return each model's predictions from the other families, its own change, and its weight.

    The weights of a family's models add up to 1, since they are not independent.
    """
    predicted = changes(models, models.plausibility, ~models.related)
    actual = models.change.rename(model="truth").where(predicted.anchored.notnull())
    siblings = (models.related & models.change.notnull()).sum("model")
    return predicted, actual, (1 / siblings.clip(1)).where(actual.notnull(), 0)


def choose_shares(models: xr.Dataset, significance: float) -> xr.Dataset:
    """Decide how far to move from the anchored baseline toward a candidate.

    Parameters
    ----------
    models
        The result of `evidence`, for one scenario and one window.
    significance
        The accepted chance of using a candidate when none has any skill.

    Returns
    -------
    `share` and `share_p_value` (candidate). A share lies between 0 and 1, and at most one is not 0.

    Notes
    -----
    Each model is predicted from the other families. The baseline's errors are regressed on the
    candidate's departures from the baseline, and the slope is the candidate's share: the forecast
    encompassing test (Harvey, Leybourne and Newbold 1998). The candidate with the smaller one-sided
    p-value is used if that is significant after Bonferroni's correction. It needs four families.
    """
    predicted, actual, weight = _left_out(models)
    error = actual - predicted.anchored
    departure = predicted[list(CANDIDATES)].to_dataarray("candidate") - predicted.anchored
    # The errors of a left-out mean sum to zero, so two degrees of freedom go to it and the slope.
    freedom = round(float(weight.sum())) - 2
    square = (weight * departure**2).sum("truth").clip(1e-12)
    slope = (weight * departure * error).sum("truth") / square
    p_value = xr.full_like(slope, np.nan)
    if freedom >= 2:
        unexplained = (weight * (error - slope * departure) ** 2).sum("truth") / freedom
        t = slope / (unexplained.clip(1e-12) / square) ** 0.5
        p_value = slope.copy(data=(stats.t.sf(t, freedom) * len(CANDIDATES)).clip(0, 1))
    best = p_value.candidate == CANDIDATES[int(p_value.fillna(1).values.argmin())]
    share = slope.clip(0, 1).where(best & (p_value <= significance), 0)
    return xr.Dataset({"share": share, "share_p_value": p_value})


def _blend(predicted: xr.Dataset, share: xr.DataArray) -> xr.DataArray:
    departure = predicted[list(CANDIDATES)].to_dataarray("candidate") - predicted.anchored
    return predicted.anchored + xr.dot(departure, share, dim="candidate")


@dataclass(frozen=True)
class Forecast:
    """The distribution of amplitude in each window. Variances are of the logarithm of amplitude.

    Parameters
    ----------
    base
        The observed amplitude of the base period, in K.
    change
        The logarithm of the forced relative change.
    posterior
        The distribution of the error of that change, from `interval.forced_error`.
    variances
        The known variances: `models`, the noise that is left in the mean of the models;
        `internal_variability`, that of the window and of the base; and `observations`, the
        disagreement between products on the base.
    """

    base: xr.DataArray
    change: xr.DataArray
    posterior: xr.DataArray
    variances: xr.Dataset

    def amplitude(self, probability: float | xr.DataArray) -> xr.DataArray:
        """Return a quantile of the amplitude that one window will really have, in K.

        Parameters
        ----------
        probability
            Between 0 and 1, or an array of such values.
        """
        known = self.variances.to_dataarray().sum("variable")
        error = interval.quantile(self.posterior, known, probability)
        return self.base * np.exp(self.change + error)

    def summary(self, level: float) -> xr.Dataset:
        """Return the projection and the forced change, each with its central interval.

        Parameters
        ----------
        level
            The probability of each interval, such as 0.9.

        Returns
        -------
        `projection`, its `_lower` and `_upper` ends, `predictive_spread` and `spread_by_source` in
        K; and `forced_change` with its ends, as a fraction of the base.
        """
        centre = self.base * np.exp(self.change)
        factor = self.amplitude((1 + level) / 2) / centre
        margin = interval.quantile(self.posterior, self.variances.models, (1 + level) / 2)
        forced = (self.posterior * self.posterior.tau**2).sum("tau") + self.variances.models
        parts = self.variances.rename(models="forced_change").assign(forced_change=forced)
        spread = centre * parts.to_dataarray("source") ** 0.5
        return xr.Dataset(
            {
                "projection": centre,
                "projection_lower": centre / factor,
                "projection_upper": centre * factor,
                "predictive_spread": (spread**2).sum("source", skipna=False) ** 0.5,
                "spread_by_source": spread,
                "forced_change": np.expm1(self.change),
                "forced_change_lower": np.expm1(self.change - margin),
                "forced_change_upper": np.expm1(self.change + margin),
            }
        )


def forecast(
    models: xr.Dataset,
    base: xr.DataArray,
    plausibility: xr.DataArray,
    share: xr.DataArray,
    window: int,
) -> Forecast:
    """Project one record's amplitude, with the errors that the same method makes on the models.

    Parameters
    ----------
    models
        The result of `evidence`.
    base
        The record's amplitude (product) in the base period, in K.
    plausibility
        Each network's plausibility (network) for that record.
    share
        Each candidate's share. Zeros give the anchored baseline.
    window
        The years in a window.
    """
    change = _blend(changes(models, plausibility, xr.ones_like(models.model, bool)), share)
    if "year" in change.dims:
        change = change.where(across_models(models.change)[0].notnull())
    predicted, actual, weight = _left_out(models)
    mean_square = _mean((actual - _blend(predicted, share)) ** 2, weight, "truth")
    noise, count = _noise(models.history, window), models.change.count("model").clip(1)
    posterior = interval.forced_error(
        mean_square, (weight.sum("truth") - 1).clip(0), noise * (1 + 1 / count)
    )
    variances = {
        "models": noise / count,
        "internal_variability": noise,
        "observations": xr.ufuncs.log(base).var("product"),
    }
    return Forecast(base.mean("product"), change, posterior, xr.Dataset(variances))


def _noise(history: xr.DataArray, window: int) -> xr.DataArray:
    """Estimate the variance that chance gives the logarithm of a window's amplitude over the base.

    What the models share in the base period is forced, and is removed if there are several.
    """
    scatter = history.var("model", ddof=1) if history.model.size > 1 else history**2
    # Two windows share this fraction of their years, so it is the correlation of their noise.
    year = history.base_year.values
    shared = float((1 - abs(year[:, None] - year) / window).clip(0).mean())
    # The windows of the base period scatter less about their own mean, by 1 - shared. A later
    # window has its whole variance, and the error of the base as well.
    return scatter.mean() * (1 + shared) / max(1 - shared, 1e-6)
