"""The paper's model-as-truth test, in which the networks are given the truth's own mean states.

It tests the weighted network as `enso project` uses it. `holdout` tests the headline.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.enso.constraint import combine, weigh
from tradewind.enso.uncertainty import calibrate, predict

LAST_HISTORICAL_YEAR = 2014


def related(models: Sequence[str], institutions: Sequence[str]) -> xr.DataArray:
    """Return whether two models (truth, model) are of one family. Each is of its own.

    Parameters
    ----------
    models
        The names of the models.
    institutions
        For each family, shell-style patterns of its models' names, separated by spaces.
    """
    families = [
        {model, *(i for i in institutions if any(fnmatchcase(model, p) for p in i.split()))}
        for model in models
    ]
    shared = [[bool(one & other) for other in families] for one in families]
    return xr.DataArray(shared, {"truth": list(models), "model": list(models)})


def model_as_truth(
    emulated: xr.DataArray,
    scored: xr.DataArray,
    raw: xr.DataArray,
    skill: xr.Dataset,
    institutions: Sequence[str],
    horizon: int,
    level: float,
    window: int = LENGTH,
) -> xr.Dataset:
    """Weight the networks by each model's history, and score them on that model's future.

    Parameters
    ----------
    emulated, raw
        As for `constrain`.
    scored
        Each network's amplitude (network, model, year) for the historical mean states without
        ENSO's own residual, in K.
    skill
        Each network's `validation_skill`.
    institutions
        As for `related`.
    horizon
        The last year of the last window to score.
    level
        The probability of the predictive interval.
    window
        The years in a window.

    Returns
    -------
    The scores `truth_*` (model, variant), with errors in K. The variant `left_out` excludes the
    truth's family, and is missing if no model remains. The variant `paper` keeps all the models,
    and takes its weights from mean states that keep the residual.
    """
    models = raw.model.values.tolist()
    emulated, raw = (series.sel(year=slice(None, horizon)) for series in (emulated, raw))
    family, scores = related(models, institutions), []
    for truth in models:
        used = {"left_out": family.model[~family.sel(truth=truth)].values.tolist(), "paper": models}
        history = scored.sel(model=truth, drop=True)
        each = [
            _score(
                emulated.sel(network=names, model=truth, drop=True),
                history.sel(network=names) if variant == "left_out" else None,
                emulated.sel(network=names, model=names),
                raw.sel(model=truth, drop=True),
                raw.sel(model=names),
                skill.sel(network=names),
                level,
                window,
            ).expand_dims(variant=[variant])
            for variant, names in used.items()
            if names
        ]
        scores.append(xr.concat(each, "variant").reindex(variant=list(used)))
    return xr.concat(scores, raw.model)


def _score(
    on_truth: xr.DataArray,
    scored: xr.DataArray | None,
    on_models: xr.DataArray,
    truth: xr.DataArray,
    raw: xr.DataArray,
    skill: xr.Dataset,
    level: float,
    window: int,
) -> xr.Dataset:
    """Score one truth with one set of networks.

    `on_truth` is the networks' amplitude for the truth's mean states, and `truth` is its own.
    `on_models` and `raw` are the same for the models that the variant uses.
    """
    past = {"year": slice(None, LAST_HISTORICAL_YEAR)}
    future = {"year": slice(LAST_HISTORICAL_YEAR + 1, None)}
    # Every scenario starts with a historical run. One of them serves as the only product.
    record = {"scenario": [truth.dropna("scenario", how="all").scenario.values[-1]], **past}
    observed, estimated = (
        part.sel(record).rename(scenario="product") for part in (truth, on_truth)
    )
    networks = weigh(observed, estimated, scored)
    networks = calibrate(networks, skill, on_models.sel(future), raw.sel(future), window)
    fitted = networks.estimated_amplitude
    estimate = combine(networks, on_truth)
    truth, on_truth, projected = truth.sel(future), on_truth.sel(future), estimate.sel(future)
    interval = predict(networks, on_truth, level)
    low, high = interval.projection_lower, interval.projection_upper
    known = truth.notnull()
    return xr.Dataset(
        {
            "truth_estimate": estimate,
            "truth_networks": networks.weight.count(),
            "truth_historical_correlation": xr.corr(fitted, observed),
            "truth_historical_rmse": _rms(fitted - observed),
            "truth_future_correlation": xr.corr(projected, truth),
            "truth_future_rmse": _rms(projected - truth),
            "truth_future_bias": (projected - truth).mean(),
            "truth_future_scatter": (projected - truth).std(),
            "truth_equal_weights_rmse": _rms(combine(networks, on_truth, equal=True) - truth),
            "truth_coverage": ((low <= truth) & (truth <= high)).where(known).mean(),
            "truth_interval_width": (high - low).where(known).mean(),
        }
    )


def summarise(scores: xr.Dataset) -> xr.Dataset:
    """Pool the scores of the variant `left_out` over all truths, for the trust card.

    Parameters
    ----------
    scores
        The result of `model_as_truth`.

    Returns
    -------
    `left_out_rmse` in K, and `gain_over_equal_weights`, 1 minus the ratio of that error to the one
    with equal weights.
    """
    scores = scores.sel(variant="left_out", drop=True)
    weighted, equal = (
        (error**2).mean("model") ** 0.5
        for error in (scores.truth_future_rmse, scores.truth_equal_weights_rmse)
    )
    return xr.Dataset({"left_out_rmse": weighted, "gain_over_equal_weights": 1 - weighted / equal})


def _rms(error: xr.DataArray) -> xr.DataArray:
    return (error**2).mean() ** 0.5
