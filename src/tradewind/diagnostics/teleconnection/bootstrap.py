"""The spread of composites of a few winters, by resampling (Deser et al. 2017)."""

import numpy as np
import xarray as xr
from scipy import sparse

from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.winters import Winters

QUANTILES = (0.05, 0.95)
_BLOCK = 250_000
"""Resampled values held at once: few enough to stay in the processor's cache."""
_SPARSE = 0.2
"""A sample that takes a smaller share of the winters is summed faster than it is multiplied."""


def draws(
    pools: tuple[int, int], counts: tuple[int, int], settings: Statistics
) -> list[np.ndarray]:
    """Positions in the El Nino and in the La Nina pool, each (sample, count)."""
    random = np.random.default_rng(settings.seed)
    sizes = zip(pools, counts, strict=True)
    return [random.integers(pool, size=(settings.samples, count)) for pool, count in sizes]


def interval(winters: Winters, counts: tuple[int, int], settings: Statistics) -> xr.Dataset:
    """`lower`, `upper` and `width` of the 5-95% range of resampled composites.

    Each takes `counts` El Nino and La Nina winters, with replacement, from the single winters of
    all members. Every point gets the same draws, and is missing if any winter lacks it.
    """
    warm, cold = (winters.pooled(sign).values for sign in (1, -1))
    warm_draws, cold_draws = draws((len(warm), len(cold)), counts, settings)
    weights = np.zeros((len(warm) + len(cold), settings.samples), np.float32)
    sample = np.arange(settings.samples)[:, None]
    np.add.at(weights, (warm_draws, sample), 1 / counts[0])
    np.add.at(weights, (len(warm) + cold_draws, sample), -1 / counts[1])

    cases = np.concatenate([warm, cold], dtype=np.float32).reshape(len(weights), -1)
    limits = np.where(np.isnan(cases.sum(0)), np.nan, _quantiles(cases, weights))
    lower, upper = map(winters.on_grid, limits)
    return xr.Dataset({"lower": lower, "upper": upper, "width": upper - lower})


def _quantiles(cases: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`np.quantile(cases.T @ weights, QUANTILES, axis=1)`, a block of points at a time.

    NumPy sorts up to 256 values in registers, several times faster a value than longer rows.
    So each row is sorted in eight runs, and only their ends are merged.
    """
    samples = weights.shape[1]
    rank, fraction = divmod(QUANTILES[0] * (samples - 1), 1)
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
    """The lowest or highest n of all these sorted runs of n, sorted: a bitonic half-cleaner."""
    merged = runs[0]
    for run in runs[1:]:
        merged = pick(merged, run[:, ::-1])
        merged.sort()
    return merged


def outside(value: xr.DataArray, lower: xr.DataArray, upper: xr.DataArray) -> xr.DataArray:
    """-1 below the range, 1 above it, 0 within it, and missing where any of them is."""
    side = (value > upper).astype(float) - (value < lower)
    return side.where((value + lower + upper).notnull())
