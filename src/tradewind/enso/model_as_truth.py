"""The model-as-truth test, in which each model in turn stands in for the observations."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import xarray as xr

from tradewind.enso.constraint import combine, weigh
from tradewind.enso.uncertainty import calibrate, predict

LAST_HISTORICAL_YEAR = 2014


def unrelated(truth: str, models: Sequence[str], institutions: Sequence[str]) -> list[str]:
    """List the models that are neither the truth nor from the same institution.

    Parameters
    ----------
    truth
        The model that stands in for the observations.
    models
        The models to choose from.
    institutions
        For each institution, shell-style patterns of its models' names, separated by spaces.
    """

    def affiliations(model: str) -> set[str]:
        named = (i for i in institutions if any(fnmatchcase(model, p) for p in i.split()))
        return {model, *named}

    return [model for model in models if not affiliations(model) & affiliations(truth)]


def model_as_truth(
    emulated: xr.DataArray,
    raw: xr.DataArray,
    skill: xr.Dataset,
    institutions: Sequence[str],
    horizon: int,
    level: float,
) -> xr.Dataset:
    """Weight the networks by each model's history, and score them on that model's future.

    Parameters
    ----------
    emulated, raw
        As for `constrain`.
    skill
        Each network's `validation_skill`.
    institutions
        As for `unrelated`.
    horizon
        The last year of the last window to score.
    level
        The probability of the predictive interval.

    Returns
    -------
    The scores `truth_*` (model, variant), with errors in K. The variant `left_out` excludes the
    truth and the other models of its institution, and is missing if no model remains. The variant
    `paper` keeps them all.

    Notes
    -----
    The errors are for the truth's own warming pattern. The interval, as in a real projection, is
    built only from the patterns of the models that the variant uses.
    """
    models = raw.model.values.tolist()
    emulated, raw = (series.sel(year=slice(None, horizon)) for series in (emulated, raw))
    scores = []
    for truth in models:
        used = {"left_out": unrelated(truth, models, institutions), "paper": models}
        each = [
            _score(
                emulated.sel(network=names, model=truth, drop=True),
                emulated.sel(network=names, model=names),
                raw.sel(model=truth, drop=True),
                raw.sel(model=names),
                skill.sel(network=names),
                level,
            ).expand_dims(variant=[variant])
            for variant, names in used.items()
            if names
        ]
        scores.append(xr.concat(each, "variant").reindex(variant=list(used)))
    return xr.concat(scores, raw.model)


def _score(
    on_truth: xr.DataArray,
    on_models: xr.DataArray,
    truth: xr.DataArray,
    raw: xr.DataArray,
    skill: xr.Dataset,
    level: float,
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
    networks = calibrate(weigh(observed, estimated), skill, on_models.sel(future), raw.sel(future))
    fitted = networks.estimated_amplitude
    estimate = combine(networks, on_truth)
    truth, on_truth, projected = truth.sel(future), on_truth.sel(future), estimate.sel(future)
    interval = predict(networks, on_models.sel(future), level)
    low, high = interval.projection_lower, interval.projection_upper
    scored = truth.notnull() & low.notnull()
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
            "truth_coverage": ((low <= truth) & (truth <= high)).where(scored).mean(),
            "truth_interval_width": (high - low).where(scored).mean(),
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
    `measured_coverage`, the mean share of future windows inside the interval; `left_out_rmse` in K;
    and `gain_over_equal_weights`, 1 minus the ratio of that error to the one with equal weights.
    """
    scores = scores.sel(variant="left_out", drop=True)
    weighted, equal = (
        (error**2).mean("model") ** 0.5
        for error in (scores.truth_future_rmse, scores.truth_equal_weights_rmse)
    )
    return xr.Dataset(
        {
            "measured_coverage": scores.truth_coverage.mean("model"),
            "left_out_rmse": weighted,
            "gain_over_equal_weights": 1 - weighted / equal,
        }
    )


def _rms(error: xr.DataArray) -> xr.DataArray:
    return (error**2).mean() ** 0.5
