"""A test of whether the feedback has weakened between two windows, which may overlap."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.feedback.monitor import combine
from tradewind.feedback.uncertainty import deviation

_DRAWS = 4999
_LONGEST_MEMORY = 0.9
"""The largest lag-one autocorrelation that residuals are taken to have."""


def weakening(
    annual: xr.Dataset,
    candidates: Sequence[int],
    late: int,
    block: int,
    seed: int,
    extrapolation: float | np.ndarray = 0,
    length: int = LENGTH,
) -> xr.Dataset:
    """Test whether the feedback is weaker (less negative) in a later window than in an earlier one.

    Under the null hypothesis, one slope holds in all the windows. Its residuals are resampled by a
    circular block bootstrap, with the same years for every product, and the spread between seeds
    and between products is added. A true change inflates the residuals, so the interval errs on the
    wide side.

    Of several candidates, the earlier window is the one with the lowest feedback. Even a constant
    feedback has risen since its minimum, so the change is compared with the largest that any
    candidate shows in each draw, all in units of their own standard errors.

    Parameters
    ----------
    annual
        `response` (product, year, seed) in W m-2 and `temperature` (product, year) in K. They are
        NaN in the years that a product lacks or has observed poorly.
    candidates
        The last years of the windows that may be the earlier one. A single one gives the simple
        test. Each must share a product with `late`.
    late
        The last year of the later window.
    block
        The block length of the bootstrap, in years.
    seed
        The random seed of the bootstrap.
    extrapolation
        The standard deviation, in W m-2 K-1, that extrapolating beyond the training range adds to
        the difference, for each candidate or for all.
    length
        The years in a window.

    Returns
    -------
    xr.Dataset
        `weakening`, the later feedback minus the earlier in W m-2 K-1; its 90% limits
        `weakening_lower` and `weakening_upper`; the one-sided `weakening_p_value`; the
        `weakening_windows`; and the number of `weakening_candidates`.
    """
    ends = np.r_[candidates, late]
    years = np.unique(ends[:, None] - np.arange(length))
    annual = annual.reindex(year=years).transpose("product", "year", ...)
    weights = _slope_weights(annual.temperature.values, years, ends, length)
    # Only the products that have the later window and a candidate take part.
    used = ~np.isnan(weights[:, :-1] + weights[:, -1:]).all(axis=(1, 2))
    annual, weights = annual.isel(product=used), weights[used]
    slopes = xr.DataArray(
        weights @ np.nan_to_num(annual.response.values), dims=("product", "year", "seed")
    )
    chosen = int(combine(slopes.mean("seed"))[:-1].argmin("year"))
    changes = -slopes[:, :-1] + slopes[:, -1]
    spreads = [
        deviation(changes.mean("seed"), "product"),
        deviation(changes.mean("product"), "seed"),
    ]
    # A spread is NaN with only one product or one seed, and then adds nothing.
    systematic = np.sqrt(np.nansum(np.square(spreads), axis=0) + np.square(extrapolation))

    random = np.random.default_rng(seed)
    draws = _resampled(_residuals(annual), block, random, len(candidates) > 1)
    # A slope is linear in the response, and so is the difference of two. Its weight for each year
    # accounts for the overlap of the windows.
    contrasts = weights[:, -1:] - weights[:, :-1]
    products = (~np.isnan(contrasts[..., 0])).sum(axis=0)
    null = (draws @ np.nan_to_num(contrasts).transpose(0, 2, 1)).sum(axis=0) / products
    null += random.normal(0, 1, (_DRAWS, 1)) * systematic
    # A response without noise leaves nothing to resample, and so standard errors of 0.
    error = null.std(axis=0) + 1e-12
    largest = (null / error).max(axis=1) * error[chosen]
    change = float(changes[:, chosen].mean())
    result = {
        "weakening": change,
        "weakening_lower": change - np.quantile(largest, 0.95),
        "weakening_upper": change - np.quantile(null[:, chosen], 0.05),
        "weakening_p_value": (1 + (largest >= change).sum()) / (1 + _DRAWS),
        "weakening_windows": ("end", ends[[chosen, -1]]),
        "weakening_candidates": len(candidates),
    }
    return xr.Dataset(result)


def _slope_weights(
    temperature: np.ndarray, years: np.ndarray, ends: np.ndarray, length: int
) -> np.ndarray:
    """Return each year's weight (product, window, year) in a slope. A window with a gap is NaN."""
    inside = (years > ends[:, None] - length) & (years <= ends[:, None])
    values = np.where(inside, temperature[:, None], 0)
    centred = inside * (values - values.sum(axis=-1, keepdims=True) / length)
    return centred / (centred**2).sum(axis=-1, keepdims=True)


def _residuals(annual: xr.Dataset) -> np.ndarray:
    """Return the departures (product, year) from each product's line. Others fill in for a gap."""
    residuals = annual.response.mean("seed").values.copy()
    for response, temperature in zip(residuals, annual.temperature.values, strict=True):
        known = ~np.isnan(temperature)
        response -= np.polyval(np.polyfit(temperature[known], response[known], 1), temperature)
    return np.where(np.isnan(residuals), np.nanmean(residuals, axis=0), residuals)


def _resampled(
    residuals: np.ndarray, block: int, random: np.random.Generator, whiten: bool
) -> np.ndarray:
    """Return draws (product, draw, year) that join runs of `block` years, wrapping at the end.

    A block keeps only part of the residuals' memory. One comparison tolerates that, but the largest
    of many does not. With `whiten`, the lag-one autocorrelation is taken out before resampling, and
    put back afterwards.
    """
    size, memory = residuals.shape[1], 0.0
    if whiten:
        memory = (residuals[:, 1:] * residuals[:, :-1]).sum() / ((residuals**2).sum() + 1e-30)
        # The sample autocorrelation about a fitted line is too low by about this much.
        memory = float(np.clip(memory + (2 + 4 * memory) / size, 0, _LONGEST_MEMORY))
        residuals = residuals[:, 1:] - memory * residuals[:, :-1]
        residuals = residuals - residuals.mean(axis=1, keepdims=True)
    starts = random.integers(residuals.shape[1], size=(_DRAWS, size // block + 1, 1))
    drawn = (starts + np.arange(block)).reshape(_DRAWS, -1)[:, :size] % residuals.shape[1]
    # The fitted line takes about two blocks' worth of variance from the residuals.
    draws = residuals[:, drawn] / np.sqrt(1 - 2 * block / size)
    draws[..., 0] /= np.sqrt(1 - memory**2)
    for year in range(1, size):
        draws[..., year] += memory * draws[..., year - 1]
    return draws
