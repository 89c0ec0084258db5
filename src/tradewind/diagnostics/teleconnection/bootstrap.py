"""The spread of composites of a few winters, by resampling (Deser et al. 2017)."""

import numpy as np
import xarray as xr
from scipy import sparse

from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.winters import Winters

QUANTILES = (0.05, 0.95)
_BLOCK = 250_000
"""The number of resampled values held at once: few enough to stay in the processor's cache."""
_SPARSE = 0.2
"""If a sample uses less than this fraction of the winters, a sparse product is faster."""


def draws(
    pools: tuple[int, int], counts: tuple[int, int], settings: Statistics
) -> list[np.ndarray]:
    """Draw winters with replacement. The same arguments always give the same draws.

    Parameters
    ----------
    pools
        The numbers of El Nino and of La Nina winters to draw from.
    counts
        The numbers of each in one composite.
    settings
        Gives the number of `samples` and the `seed`.

    Returns
    -------
    list
        Indices into the El Nino pool and into the La Nina pool, each of shape (samples, count).
    """
    random = np.random.default_rng(settings.seed)
    sizes = zip(pools, counts, strict=True)
    return [random.integers(pool, size=(settings.samples, count)) for pool, count in sizes]


def interval(winters: Winters, counts: tuple[int, int], settings: Statistics) -> xr.Dataset:
    """Return the 5-95% range of resampled composites, following Deser et al. (2017).

    Winters are drawn with replacement from the individual winters of all members, and every point
    gets the same draws. The range does not include the error of the record's own mean composite, so
    observations fall outside that of a small ensemble too often.

    Parameters
    ----------
    winters
        The record to resample.
    counts
        The numbers of El Nino and of La Nina winters in each composite.
    settings
        Gives the number of `samples` and the `seed`.

    Returns
    -------
    xarray.Dataset
        The maps `lower`, `upper` and `width`, in the record's units. A point is missing if any
        winter lacks it.
    """
    warm, cold = (winters.pooled(sign).values for sign in (1, -1))
    warm_draws, cold_draws = draws((len(warm), len(cold)), counts, settings)
    # A composite is a weighted sum of winters, so one matrix product gives all the samples.
    weights = np.zeros((len(warm) + len(cold), settings.samples), np.float32)
    sample = np.arange(settings.samples)[:, None]
    np.add.at(weights, (warm_draws, sample), 1 / counts[0])
    np.add.at(weights, (len(warm) + cold_draws, sample), -1 / counts[1])

    cases = np.concatenate([warm, cold], dtype=np.float32).reshape(len(weights), -1)
    limits = np.where(np.isnan(cases.sum(0)), np.nan, _quantiles(cases, weights))
    lower, upper = map(winters.on_grid, limits)
    return xr.Dataset({"lower": lower, "upper": upper, "width": upper - lower})


def _quantiles(cases: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute `np.quantile(cases.T @ weights, QUANTILES, axis=1)`, a block of points at a time.

    NumPy sorts up to 256 values in SIMD registers, which is several times faster per value than
    sorting longer rows. Each row is therefore sorted as eight runs, and only their tails are
    merged.
    """
    samples = weights.shape[1]
    rank, fraction = divmod(QUANTILES[0] * (samples - 1), 1)
    # The quantiles are symmetric, so each tail needs the same few values to interpolate between.
    kept, rows = int(rank) + 2, max(_BLOCK // samples, 1)
    few = sparse.csr_array(weights.T) if (weights != 0).mean() < _SPARSE else None
    result = np.empty((2, cases.shape[1]))
    for start in range(0, cases.shape[1], rows):
        block = cases[:, start : start + rows]
        composites = block.T @ weights if few is None else (few @ block).T.copy()
        runs = np.array_split(composites, 8, axis=1)
        for run in runs:
            run.sort()
        lowest = _merge([run[:, :kept] for run in runs], np.minimum)
        highest = _merge([run[:, -kept:] for run in runs], np.maximum)
        result[0, start : start + rows] = lowest[:, -2:] @ [1 - fraction, fraction]
        result[1, start : start + rows] = highest[:, :2] @ [fraction, 1 - fraction]
    return result


def _merge(runs: list[np.ndarray], pick: np.ufunc) -> np.ndarray:
    """Return the lowest or highest n values of sorted runs of n, by a bitonic half-cleaner."""
    merged = runs[0]
    for run in runs[1:]:
        merged = pick(merged, run[:, ::-1])
        merged.sort()
    return merged


def outside(value: xr.DataArray, lower: xr.DataArray, upper: xr.DataArray) -> xr.DataArray:
    """Return -1 below a range, 1 above it and 0 within it, or NaN where any input is missing.

    Parameters
    ----------
    value
        The map to test.
    lower, upper
        The ends of the range, which count as within it.
    """
    side = (value > upper).astype(float) - (value < lower)
    return side.where((value + lower + upper).notnull())
