"""The test of the headline: a left-out model gives only its history, and its future is the truth.

Its whole family is left out, and every choice is made again without it.
"""

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.enso.constraint import weights
from tradewind.enso.interval import crps
from tradewind.enso.projection import CANDIDATES, choose_shares, forecast
from tradewind.enso.settings import EnsoSettings

APPROACHES = ("headline", "anchored", *CANDIDATES, "paper", "raw")
_PROBABILITIES = (np.arange(100) + 0.5) / 100


def holdout(models: xr.Dataset, settings: EnsoSettings) -> xr.Dataset:
    """Predict each model's amplitude in the headline's window by all `APPROACHES`, with scores.

    Parameters
    ----------
    models
        The result of `assessment.model_evidence`.
    settings
        The study's settings.

    Returns
    -------
    `holdout_projection`, `holdout_lower` and `holdout_upper` (approach, model), and `holdout_rmse`,
    `holdout_crps` and `holdout_width` (approach), all in K; and `holdout_coverage` (approach), a
    share, of which `measured_coverage` repeats the headline's. A model has no prediction if there
    is no other family.

    Notes
    -----
    The interval of `paper` is a normal one with the paper's spread over warming patterns. That of
    `raw`, the other models' mean amplitude, is Student's for one more draw. Both need two models.
    """
    models = models.sel(scenario=settings.headline_scenario, year=settings.horizon, drop=True)
    ends = [(1 - settings.level) / 2, 0.5, (1 + settings.level) / 2]
    wanted = np.r_[ends, _PROBABILITIES]
    probability = xr.DataArray(wanted, {"probability": wanted})
    labels = {"model": models.model.values, "approach": list(APPROACHES), "probability": wanted}
    found = xr.DataArray(np.nan, labels, list(labels))
    for position, truth in enumerate(models.model.values):
        if (others := models.model.values[~models.related.sel(truth=truth).values]).size:
            known = models.sel(model=others, network=others, truth=others)
            history = models.sel(truth=truth, model=truth, network=others, drop=True)
            found[position] = _predict(known, history, probability, settings)
    actual = models.base * np.exp(models.change)
    lower, centre, upper = (found.isel(probability=n, drop=True) for n in range(3))
    inside = ((lower <= actual) & (actual <= upper)).where(lower.notnull())
    return xr.Dataset(
        {
            "holdout_projection": centre,
            "holdout_lower": lower,
            "holdout_upper": upper,
            "holdout_rmse": ((centre - actual) ** 2).mean("model") ** 0.5,
            "holdout_crps": crps(found.isel(probability=slice(3, None)), actual).mean("model"),
            "holdout_coverage": inside.mean("model"),
            "measured_coverage": inside.sel(approach="headline", drop=True).mean("model"),
            "holdout_width": (upper - lower).mean("model"),
        }
    )


def _predict(
    known: xr.Dataset,
    history: xr.Dataset,
    probability: xr.DataArray,
    settings: EnsoSettings,
) -> np.ndarray:
    """Return the quantiles (approach, probability) for one truth, in K."""
    chosen = choose_shares(known, settings.significance).share
    # The anchored baseline has no share of any candidate, and a candidate has all of itself.
    fixed = xr.DataArray(list(APPROACHES[1:-2]), dims="approach") == chosen.candidate
    shares = xr.concat([chosen, fixed.astype(float)], "approach")
    base = history.base.expand_dims("product")
    ours = forecast(known, base, history.plausibility, shares, settings.window).amplitude(
        probability
    )
    by_pattern = xr.dot(
        known.emulated + history.offset, weights(history.paper_correlation), dim="network"
    )
    raw, count = known.base * np.exp(known.change), known.model.size
    return np.vstack(
        [
            ours.transpose("approach", "probability"),
            _about_mean(by_pattern.values, stats.norm.ppf(probability)),
            _about_mean(raw.values, stats.t.ppf(probability, count - 1) * np.sqrt(1 + 1 / count)),
        ]
    )


def _about_mean(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the mean plus multiples of the standard deviation. One value gives only the median."""
    spread = values.std(ddof=1) if values.size > 1 else np.nan
    quantiles = values.mean() + scores * spread
    quantiles[1] = values.mean()
    return quantiles
