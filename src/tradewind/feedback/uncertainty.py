"""The 90% interval of the feedback, and its parts."""

from statistics import NormalDist

import numpy as np
import xarray as xr

from tradewind.feedback.monitor import combine

_HALF_WIDTH = NormalDist().inv_cdf(0.95)


def error_model(errors: xr.Dataset) -> xr.Dataset:
    """Split `window_errors` into a part that a wider range of temperature shrinks, and the rest.

    Returns
    -------
    `response_error`, the white noise in W m-2 that would disturb a slope as the annual errors do,
    and `model_error` in W m-2 K-1. Windows count by the precision with which they show the latter.
    """
    memory = np.clip(errors.memory.sum() / errors.noise.sum(), 0, 0.8)
    noise = errors.noise.mean() * (1 + memory) / (1 - memory)
    excess = (errors.error**2 - noise * errors.leverage**2).weighted(errors.leverage**-4).mean()
    return xr.Dataset({"response_error": noise**0.5, "model_error": excess.clip(0) ** 0.5})


def errors_of(unseen_members: xr.Dataset, unseen_models: list[xr.Dataset]) -> xr.Dataset:
    """The `error_model` of unseen members or of unseen models, whichever is larger in each part.

    `centred_model_error` is what is left of `model_error` if the n models scatter about the truth:
    with a scatter s, an unseen model is missed by s sqrt(n / (n - 1)), their centre by s / sqrt(n).
    """
    errors, share = error_model(unseen_members), 1.0
    if count := len(unseen_models):
        between = error_model(xr.concat(unseen_models, "window"))
        errors, share = errors.where(errors > between, between), (count - 1) ** 0.5 / count
    return errors.assign(centred_model_error=share * errors.model_error)


def extrapolation(each: xr.Dataset, gradient: xr.DataArray, learnt: xr.DataArray) -> xr.DataArray:
    """How far the networks part from their own linear form, since a window that they learnt.

    Beyond the `learnt` temperatures no data say whether the response bends as the networks do or
    goes on straight, along their mean `gradient`. It is 0 in windows within the range.
    """
    straight = (each.pattern * gradient).sum(["lat", "lon"], skipna=False)
    bend = combine(each.feedback_by_seed.mean("seed") - straight)
    known = bend.where(out_of_range(each, learnt).max("product") == 0).to_series()
    return abs(bend - known.ffill().bfill().fillna(0).to_numpy())


def interval(
    each: xr.Dataset, errors: xr.Dataset, members: xr.DataArray | None = None
) -> xr.Dataset:
    """The feedback, its limits, and the standard deviations that add in quadrature to give them.

    Parameters
    ----------
    each
        `monitor.feedback` of each `product`.
    errors
        From `errors_of`, with the `training_range` and each `stage`'s `raw_gradient`.
    members
        The feedback of the members of one product, whose spread is the least that products get.

    Notes
    -----
    The limits treat the real world as one more model. The `centred` ones put it at the models'
    centre, which nothing guarantees. A window with one product takes the largest spread that any
    window has. A part that cannot be measured is missing, and adds nothing.
    """
    by_product = each.feedback_by_seed.mean("seed")
    feedback = combine(by_product)
    products = deviation(by_product, "product")
    products = products.fillna(products.max())
    if members is not None:
        least = deviation(members, "member").reindex(year=feedback.year)
        products = xr.concat([products, least], "estimate").max("estimate")
    gradient = errors.raw_gradient.isel(stage=-1, drop=True)
    parts = {
        "seeds": deviation(combine(each.feedback_by_seed), "seed"),
        "products": products,
        "models": errors.model_error + xr.zeros_like(feedback),
        "regression": errors.response_error * each.leverage.mean("product"),
        "extrapolation": extrapolation(each, gradient, errors.training_range),
    }
    stacked = xr.Dataset(parts).to_dataarray("source")
    reach = _HALF_WIDTH * (stacked**2).sum("source") ** 0.5
    others = (stacked.drop_sel(source="models") ** 2).sum("source")
    centred = _HALF_WIDTH * (others + errors.centred_model_error**2) ** 0.5
    return xr.Dataset(
        {
            "feedback": feedback,
            "feedback_lower": feedback - reach,
            "feedback_upper": feedback + reach,
            "centred_lower": feedback - centred,
            "centred_upper": feedback + centred,
            "uncertainty": stacked,
        }
    )


def deviation(values: xr.DataArray, dim: str) -> xr.DataArray:
    """The sample standard deviation. It is missing where there are fewer than two values."""
    count = values.count(dim)
    return (((values - values.mean(dim)) ** 2).sum(dim) / (count.where(count > 1) - 1)) ** 0.5


def out_of_range(each: xr.Dataset, learnt: xr.DataArray) -> xr.DataArray:
    """1 where a window holds a global temperature beyond the `learnt` two, else 0 or missing."""
    beyond = (each.coldest < learnt.values[0]) | (each.warmest > learnt.values[1])
    return beyond.astype(float).where(each.warmest.notnull())
