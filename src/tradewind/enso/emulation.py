"""Applying an ensemble to mean states, and how well it does on the validation member."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind.enso.uncertainty import LAG, sampling_variance

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble


def estimate(ensemble: "Ensemble", states: xr.DataArray, device: str = "cpu") -> xr.DataArray:
    """The learners' mean for each map, and missing where there is no map."""
    states = states.transpose(..., "lat", "lon")
    result = states.isel(lat=0, lon=0, drop=True).astype(float)
    present = result.notnull().values
    result.values[present] = ensemble.predict(states.values[present], device=device).mean(axis=0)
    return result.rename("amplitude")


def validation_skill(estimated: xr.DataArray, actual: xr.DataArray) -> xr.Dataset:
    """Correlation and error over `sample`, and the part of the error that is not sampling noise."""
    error = estimated - actual
    year, run = actual.year.values, actual.experiment.values
    first = np.flatnonzero((year[LAG:] - year[:-LAG] == LAG) & (run[LAG:] == run[:-LAG]))
    steps = error.variable.isel(sample=first + LAG) - error.variable.isel(sample=first)
    square = (error**2).mean("sample")
    return xr.Dataset(
        {
            "validation_correlation": xr.corr(estimated, actual, "sample"),
            "validation_rmse": square**0.5,
            "emulator_error": (square - sampling_variance(xr.DataArray(steps), "sample")).clip(0)
            ** 0.5,
        }
    )


def learner_curve(outputs: np.ndarray, actual: np.ndarray) -> xr.DataArray:
    """The error of the mean of 1, 2, ... of the learners in `outputs` (learner, sample).

    It is the root of the mean square over every possible choice of that many learners.
    """
    total = len(outputs)
    count = np.arange(1, total + 1)
    scatter = outputs.var(axis=0, ddof=1, dtype=float).mean() if total > 1 else 0
    square = np.square(outputs.mean(axis=0, dtype=float) - actual).mean()
    return xr.DataArray(np.sqrt(square + scatter * (1 / count - 1 / total)), {"learners": count})
