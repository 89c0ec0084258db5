"""The 90% interval of the feedback, and its parts."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import xarray as xr

from tradewind.feedback.monitor import combine
from tradewind.feedback.training_range import out_of_range

_HALF_WIDTH = NormalDist().inv_cdf(0.95)
"""The half-width of a 90% interval, in standard deviations."""


def error_model(errors: xr.Dataset) -> xr.Dataset:
    """Split the errors of the feedback into sampling noise and a systematic part.

    Parameters
    ----------
    errors
        The result of `skill.window_errors`.

    Returns
    -------
    xr.Dataset
        `response_error`, the white noise in W m-2 that would disturb a slope as much as the annual
        errors do, and `model_error` in W m-2 K-1. Each window is weighted by the precision with
        which it shows `model_error`.

    Notes
    -----
    With :math:`m` the `model_error`, :math:`s` the `response_error` and :math:`h` a window's
    leverage, the expected square of the feedback's error :math:`e` is

    .. math:: E(e^2) = m^2 + (s h)^2

    A wider range of temperature shrinks only the second term. The variance of the noise is inflated
    by (1 + r) / (1 - r) for its lag-one autocorrelation r, which is limited to 0-0.8.

    Examples
    --------
    White noise of variance 0.09 explains 0.3 of an error of 0.5, which leaves 0.4:

    >>> errors = xr.Dataset({"error": 0.5, "leverage": 1.0, "noise": 0.09, "memory": 0.0})
    >>> found = error_model(errors.expand_dims("window")).round(6)
    >>> found.response_error.item(), found.model_error.item()
    (0.3, 0.4)
    """
    # The lag-one autocorrelation is capped, because the AR(1) inflation diverges as it nears 1.
    memory = np.clip(errors.memory.sum() / errors.noise.sum(), 0, 0.8)
    noise = errors.noise.mean() * (1 + memory) / (1 - memory)
    excess = (errors.error**2 - noise * errors.leverage**2).weighted(errors.leverage**-4).mean()
    return xr.Dataset({"response_error": noise**0.5, "model_error": excess.clip(0) ** 0.5})


def errors_of(unseen_members: xr.Dataset, unseen_models: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """Return the `error_model` of unseen members or models, whichever is larger in each part.

    It adds `centred_model_error`, which is what remains of `model_error` if the n models scatter
    about the truth. With a scatter s, the error on an unseen model is s sqrt(n / (n - 1)), and the
    error at the models' centre is s / sqrt(n).

    Parameters
    ----------
    unseen_members
        The `skill.window_errors` of held-out members of the models that were trained on.
    unseen_models
        The same for each model when it is left out of training, which also gives its
        `unseen_model_error`. Without any, `centred_model_error` equals `model_error`.
    """
    errors, share = error_model(unseen_members), 1.0
    if count := len(unseen_models):
        between = error_model(xr.concat(list(unseen_models.values()), "window"))
        errors, share = errors.where(errors > between, between), (count - 1) ** 0.5 / count
        each = [float((own.error**2).mean()) ** 0.5 for own in unseen_models.values()]
        errors["unseen_model_error"] = xr.DataArray(each, {"unseen_model": list(unseen_models)})
    return errors.assign(centred_model_error=share * errors.model_error)


def extrapolation(
    estimates: xr.Dataset, gradient: xr.DataArray, training_range: xr.DataArray
) -> xr.DataArray:
    """Estimate the error (year) from applying the networks outside their training range.

    Outside that range, no data say whether the response curves as the networks do or continues
    linearly along their mean gradient. The estimate is how much the difference between those two
    feedbacks has changed since the last window within the range, so it is 0 in such windows.

    Parameters
    ----------
    estimates
        The result of `monitor.feedback` for each `product`.
    gradient
        The networks' mean gradient (lat, lon) in W m-2 K-1.
    training_range
        As for `training_range.out_of_range`.
    """
    linear = (estimates.pattern * gradient).sum(["lat", "lon"], skipna=False)
    bend = combine(estimates.feedback_by_seed.mean("seed") - linear)
    # Each window outside the range is compared with the last one inside it, or else the next.
    in_range = bend.where(out_of_range(estimates, training_range).max("product") == 0).to_series()
    return abs(bend - in_range.ffill().bfill().fillna(0).to_numpy())


def interval(
    estimates: xr.Dataset, errors: xr.Dataset, members: xr.DataArray | None = None
) -> xr.Dataset:
    """Compute the feedback and its 90% limits from five sources of uncertainty.

    The limits are the feedback plus and minus 1.645 times the root sum of squares of the standard
    deviations from seeds, products, models, regression and extrapolation.

    Parameters
    ----------
    estimates
        The result of `monitor.feedback` for each `product`.
    errors
        `model_error`, `centred_model_error` and `response_error`, with the `training_range` and the
        `raw_gradient` of each `stage`. Without an `unseen_model_error`, the source `models` was not
        measured, and the `model_error` of unseen members counts as part of `regression`.
    members
        The feedback (year, member) of an ensemble of one product. Its spread is a lower bound on
        the spread between products.

    Returns
    -------
    xr.Dataset
        `feedback`, `feedback_lower`, `feedback_upper`, `centred_lower` and `centred_upper` (year),
        and the standard deviations as `uncertainty` (source, year), all in W m-2 K-1.

    Notes
    -----
    The limits treat the real world as one more model. The `centred` ones put it at the models'
    centre, which nothing guarantees. A window with one product takes the largest spread of any
    window. A source that cannot be measured is NaN, and adds nothing.
    """
    by_product = estimates.feedback_by_seed.mean("seed")
    feedback = combine(by_product)
    products = deviation(by_product, "product")
    products = products.fillna(products.max())
    if members is not None:
        minimum = deviation(members, "member").reindex(year=feedback.year)
        products = xr.concat([products, minimum], "estimate").max("estimate")
    # The last stage of training made the networks that are in use.
    gradient = errors.raw_gradient.isel(stage=-1, drop=True)
    models = errors.model_error + xr.zeros_like(feedback)
    regression = errors.response_error * estimates.leverage.mean("product")
    if "unseen_model_error" not in errors:
        models, regression = np.nan * models, np.hypot(regression, models)
    parts = {
        "seeds": deviation(combine(estimates.feedback_by_seed), "seed"),
        "products": products,
        "models": models,
        "regression": regression,
        "extrapolation": extrapolation(estimates, gradient, errors.training_range),
    }
    stacked = xr.Dataset(parts).to_dataarray("source")
    half_width = _HALF_WIDTH * (stacked**2).sum("source") ** 0.5
    others = (stacked.drop_sel(source="models") ** 2).sum("source")
    centred = _HALF_WIDTH * (others + models.notnull() * errors.centred_model_error**2) ** 0.5
    return xr.Dataset(
        {
            "feedback": feedback,
            "feedback_lower": feedback - half_width,
            "feedback_upper": feedback + half_width,
            "centred_lower": feedback - centred,
            "centred_upper": feedback + centred,
            "uncertainty": stacked,
        }
    )


def deviation(values: xr.DataArray, dim: str) -> xr.DataArray:
    """Return the sample standard deviation, or NaN where there are fewer than two values.

    Parameters
    ----------
    values
        The values, of which NaNs are skipped.
    dim
        The dimension to reduce.
    """
    count = values.count(dim)
    return (((values - values.mean(dim)) ** 2).sum(dim) / (count.where(count > 1) - 1)) ** 0.5
