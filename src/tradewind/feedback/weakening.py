"""A test of whether the feedback has weakened between two windows, which may overlap."""

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.feedback.monitor import slopes
from tradewind.feedback.uncertainty import deviation

_DRAWS = 4999


def weakening(
    annual: xr.Dataset, early: int, late: int, block: int, seed: int, extrapolation: float
) -> xr.Dataset:
    """The later window's feedback less the earlier's, a 90% interval, and a one-sided p-value.

    Under the null hypothesis one slope holds in both windows. Its residuals are drawn in circular
    blocks, the same years for every product, and the spread between seeds and between products is
    added. A true change inflates the residuals, so the interval errs on the wide side.

    Parameters
    ----------
    annual
        `response` (product, year, seed) and `temperature` (product, year), whole in both windows.
    early, late
        The windows' last years.
    extrapolation
        The standard deviation that leaving the training range adds to their difference.
    """
    ends = [early, late]
    spans = [np.arange(end - windows.LENGTH + 1, end + 1) for end in ends]
    years = np.union1d(*spans)
    random = np.random.default_rng(seed)
    starts = random.integers(years.size, size=(_DRAWS, years.size // block + 1, 1))
    drawn = (starts + np.arange(block)).reshape(_DRAWS, -1)[:, : years.size] % years.size

    changes, nulls = [], []
    for position in range(annual.product.size):
        record = annual.isel(product=position).sel(year=years)
        warmth, response = record.temperature.values, record.response.mean("seed").values
        contrast = np.zeros(years.size)
        for sign, span in zip((-1, 1), spans, strict=True):
            inside = np.isin(years, span)
            centred = warmth[inside] - warmth[inside].mean()
            contrast[inside] += sign * centred / (centred @ centred)
        rest = response - np.polyval(np.polyfit(warmth, response, 1), warmth)
        # The fitted line takes about two blocks' worth of variance from the residuals.
        nulls.append(rest[drawn] @ contrast / np.sqrt(1 - 2 * block / years.size))
        first, second = (
            slopes(record.response.sel(year=span), record.temperature).squeeze("year", drop=True)
            for span in spans
        )
        changes.append(second - first)

    each = xr.concat(changes, "product")
    spreads = [deviation(each.mean("seed"), "product"), deviation(each.mean("product"), "seed")]
    variance = np.nansum(np.square(spreads)) + extrapolation**2
    null = np.mean(nulls, axis=0) + random.normal(0, variance**0.5, _DRAWS)
    change = float(each.mean())
    low, high = np.quantile(null, [0.05, 0.95])
    result = {
        "weakening": change,
        "weakening_lower": change - high,
        "weakening_upper": change - low,
        "weakening_p_value": (1 + (null >= change).sum()) / (1 + _DRAWS),
        "weakening_windows": ("end", ends),
    }
    return xr.Dataset(result)
