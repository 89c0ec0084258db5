"""The headline projection and its anchored baseline, from the networks' outputs."""

import numpy as np
import xarray as xr

from tradewind.enso.constraint import plausibility
from tradewind.enso.model_as_truth import LAST_HISTORICAL_YEAR, related
from tradewind.enso.projection import choose_shares, evidence, forecast
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError


def model_evidence(
    observed: xr.DataArray, outputs: xr.Dataset, raw: xr.DataArray, settings: EnsoSettings
) -> xr.Dataset:
    """Gather what `project` and `holdout` need, treating each model's history as an observed one.

    Parameters
    ----------
    observed
        The observed amplitude (product, year). Only its years are used, for the base period.
    outputs
        The networks' amplitude for the models' mean states, in K: `emulated` (network, model,
        scenario, year), and `scored` (network, model, year) for the historical mean states without
        ENSO's own residual.
    raw
        The models' own amplitude (model, scenario, year), in K.
    settings
        The study's settings.

    Returns
    -------
    The result of `projection.evidence`. For the paper's method it also has `emulated`, and each
    network's `paper_correlation` with each model's history and its `offset` (truth, network) in K.

    Raises
    ------
    TradewindError
        If a model's run ends before the horizon, or there is no window for the base.
    """
    base = _base_windows(observed.dropna("year"), raw, settings)
    past = {"scenario": settings.headline_scenario, "year": slice(LAST_HISTORICAL_YEAR)}
    history, estimated = (
        part.sel(past, drop=True).rename(model="truth") for part in (raw, outputs.emulated)
    )
    scored = xr.corr(outputs.scored.rename(model="truth"), history, "year")
    plausible = plausibility(scored, history.year.size, settings.window)
    family = related(raw.model.values.tolist(), settings.institutions)
    return evidence(raw, outputs.emulated, plausible, family, base).assign(
        emulated=outputs.emulated,
        paper_correlation=xr.corr(estimated, history, "year"),
        offset=(history - estimated).mean("year"),
    )


def project(models: xr.Dataset, networks: xr.Dataset, settings: EnsoSettings) -> xr.Dataset:
    """Project the observed amplitude, by the headline's method and by the anchored baseline.

    Parameters
    ----------
    models
        The result of `model_evidence`.
    networks
        The result of `uncertainty.calibrate` for the observations.
    settings
        The study's settings.

    Returns
    -------
    The variables of `projection.Forecast.summary`; the projection and its ends for the baseline,
    as `anchored_*`; `change` and `relative_change` at the horizon; `observed_base` with its first
    and last year; and `network_share` with its p-value.
    """
    years = models.base_year.values
    headline = models.sel(scenario=settings.headline_scenario, year=settings.horizon, drop=True)
    shares = choose_shares(headline, settings.significance)
    base = networks.observed_amplitude.sel(year=years).mean("year")
    result, anchored = (
        forecast(models, base, networks.plausibility, share, settings.window).summary(
            settings.level
        )
        for share in (shares.share, 0 * shares.share)
    )
    final = result.sel(year=settings.horizon, drop=True)
    return result.assign(
        anchored_projection=anchored.projection,
        anchored_lower=anchored.projection_lower,
        anchored_upper=anchored.projection_upper,
        change=final.projection - base.mean(),
        relative_change=final.forced_change,
        observed_base=base.mean(),
        base_first_year=years[0] - settings.window + 1,
        base_last_year=years[-1],
        network_share=shares.share,
        network_share_p_value=shares.share_p_value,
    )


def _base_windows(observed: xr.DataArray, raw: xr.DataArray, settings: EnsoSettings) -> np.ndarray:
    """Return the windows within the reference period or, if it holds none, all historical ones."""
    modelled = raw.sel(scenario=settings.headline_scenario).dropna("year")
    if settings.horizon not in modelled.year:
        raise TradewindError(
            f"not every model's {settings.headline_scenario} run holds the window that ends in "
            f"{settings.horizon}. Lower `enso.horizon`."
        )
    shared = np.intersect1d(observed.year, modelled.year)
    first, last = settings.reference
    within = shared[(shared - settings.window + 1 >= first) & (shared <= last)]
    if not (years := within if within.size else shared[shared <= LAST_HISTORICAL_YEAR]).size:
        raise TradewindError(
            f"the observations and the historical runs share no {settings.window}-year window. "
            "Give longer records, or lower `enso.window`."
        )
    return years
