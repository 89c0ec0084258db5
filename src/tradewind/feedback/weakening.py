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
    """Test whether the feedback is weaker (less negative) in a later window than in an earlier one.

    Under the null hypothesis, one slope holds in both windows. Its residuals are resampled by a
    circular block bootstrap, with the same years for every product, and the spread between seeds
    and between products is added. A true change inflates the residuals, so the interval errs on the
    wide side.

    Parameters
    ----------
    annual
        `response` (product, year, seed) in W m-2 and `temperature` (product, year) in K, with no
        gaps in either window.
    early, late
        The last years of the two windows.
    block
        The block length of the bootstrap, in years.
    seed
        The random seed of the bootstrap.
    extrapolation
        The standard deviation, in W m-2 K-1, that extrapolating beyond the training range adds to
        the difference.

    Returns
    -------
    xr.Dataset
        `weakening`, the later feedback minus the earlier in W m-2 K-1; its 90% limits
        `weakening_lower` and `weakening_upper`; the one-sided `weakening_p_value`; and the
        `weakening_windows`.
    """
    ends = [early, late]
    spans = [np.arange(end - windows.LENGTH + 1, end + 1) for end in ends]
    years = np.union1d(*spans)
    random = np.random.default_rng(seed)
    # Circular block bootstrap: each draw joins runs of `block` years, wrapping around at the end.
    starts = random.integers(years.size, size=(_DRAWS, years.size // block + 1, 1))
    drawn = (starts + np.arange(block)).reshape(_DRAWS, -1)[:, : years.size] % years.size

    changes, nulls = [], []
    for position in range(annual.product.size):
        record = annual.isel(product=position).sel(year=years)
        temperature, response = record.temperature.values, record.response.mean("seed").values
        # A least-squares slope is linear in the response, and so is the difference of two slopes.
        # `contrast` holds its weight for each year, which accounts for the overlap of the windows.
        contrast = np.zeros(years.size)
        for sign, span in zip((-1, 1), spans, strict=True):
            inside = np.isin(years, span)
            centred = temperature[inside] - temperature[inside].mean()
            contrast[inside] += sign * centred / (centred @ centred)
        residuals = response - np.polyval(np.polyfit(temperature, response, 1), temperature)
        # The fitted line takes about two blocks' worth of variance from the residuals.
        nulls.append(residuals[drawn] @ contrast / np.sqrt(1 - 2 * block / years.size))
        first, second = (
            slopes(record.response.sel(year=span), record.temperature).squeeze("year", drop=True)
            for span in spans
        )
        changes.append(second - first)

    each = xr.concat(changes, "product")
    spreads = [deviation(each.mean("seed"), "product"), deviation(each.mean("product"), "seed")]
    # A spread is NaN with only one product or one seed, and then adds nothing.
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
