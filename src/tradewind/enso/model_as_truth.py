"""Each model in turn stands in for the observations, and its own future for the truth."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import xarray as xr

from tradewind.enso.constraint import combine, weigh
from tradewind.enso.uncertainty import calibrate, predict

LAST_HISTORICAL_YEAR = 2014


def unrelated(truth: str, models: Sequence[str], institutions: Sequence[str]) -> list[str]:
    """The models other than the truth and those of its institution."""

    def homes(model: str) -> set[str]:
        named = (i for i in institutions if any(fnmatchcase(model, p) for p in i.split()))
        return {model, *named}

    return [model for model in models if not homes(model) & homes(truth)]


def model_as_truth(
    emulated: xr.DataArray,
    raw: xr.DataArray,
    skill: xr.Dataset,
    institutions: Sequence[str],
    horizon: int,
    level: float,
) -> xr.Dataset:
    """Scores for each `model` as the truth, over its historical windows and on to the horizon.

    The arguments are those of `constrain` and `calibrate`. The `variant` `left_out` does without
    the truth and its siblings, and is missing if that leaves none; `paper` keeps them all.
    Errors are for the truth's own warming pattern. The interval knows only the variant's patterns.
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
    own: xr.DataArray,
    known: xr.DataArray,
    truth: xr.DataArray,
    raw: xr.DataArray,
    skill: xr.Dataset,
    level: float,
) -> xr.Dataset:
    """`own` and `truth` are for the truth's mean states; `known` and `raw` for the models used."""
    past = {"year": slice(None, LAST_HISTORICAL_YEAR)}
    future = {"year": slice(LAST_HISTORICAL_YEAR + 1, None)}
    record = {"scenario": [truth.dropna("scenario", how="all").scenario.values[-1]], **past}
    observed, estimated = (part.sel(record).rename(scenario="product") for part in (truth, own))
    networks = calibrate(weigh(observed, estimated), skill, known.sel(future), raw.sel(future))
    fitted = networks.estimated_amplitude
    estimate = combine(networks, own)
    truth, own, projected = truth.sel(future), own.sel(future), estimate.sel(future)
    interval = predict(networks, known.sel(future), level)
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
            "truth_equal_weights_rmse": _rms(combine(networks, own, equal=True) - truth),
            "truth_coverage": ((low <= truth) & (truth <= high)).where(scored).mean(),
            "truth_interval_width": (high - low).where(scored).mean(),
        }
    )


def summarise(scores: xr.Dataset) -> xr.Dataset:
    """The trust card's figures, over all truths, from the variant that leaves them out."""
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
