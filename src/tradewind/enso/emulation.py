"""Applying an ensemble to mean states, and scoring it on the validation member."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.enso.uncertainty import LAG, sampling_variance

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble


def estimate(ensemble: "Ensemble", states: xr.DataArray, device: str = "cpu") -> xr.DataArray:
    """Estimate ENSO amplitude from mean states, as the mean of an ensemble's learners.

    Parameters
    ----------
    ensemble
        The trained networks.
    states
        Mean states (..., lat, lon), in K. Each map must be either complete or entirely missing.
    device
        Where the networks run, as in the `device` setting.

    Returns
    -------
    The amplitude (...) in K, which is missing where the map is.
    """
    states = states.transpose(..., "lat", "lon")
    result = states.isel(lat=0, lon=0, drop=True).astype(float)
    present = result.notnull().values
    result.values[present] = ensemble.predict(states.values[present], device=device).mean(axis=0)
    return result.rename("amplitude")


def validation_skill(
    estimated: xr.DataArray, actual: xr.DataArray, window: int = LENGTH
) -> xr.Dataset:
    """Score estimates of amplitude on validation samples.

    Parameters
    ----------
    estimated
        The estimated amplitude (sample, ...), in K.
    actual
        The true amplitude (sample) in K, with the coordinates and the order of `samples.stack`.
    window
        The years in a window.

    Returns
    -------
    `validation_correlation`, and `validation_rmse` and `emulator_error` in K.

    Notes
    -----
    Even a perfect emulator cannot predict the sampling noise of a window's amplitude, so

        emulator_error = sqrt(max(mean square error - sampling variance, 0))
    """
    error = estimated - actual
    year, run = actual.year.values, actual.experiment.values
    # Runs are stacked end to end, so keep only the pairs of windows that lie in one run.
    first = np.flatnonzero((year[LAG:] - year[:-LAG] == LAG) & (run[LAG:] == run[:-LAG]))
    steps = error.variable.isel(sample=first + LAG) - error.variable.isel(sample=first)
    square = (error**2).mean("sample")
    noise = sampling_variance(xr.DataArray(steps), "sample", window)
    return xr.Dataset(
        {
            "validation_correlation": xr.corr(estimated, actual, "sample"),
            "validation_rmse": square**0.5,
            "emulator_error": (square - noise).clip(0) ** 0.5,
        }
    )


def learner_curve(outputs: np.ndarray, actual: np.ndarray) -> xr.DataArray:
    """Compute the error of the ensemble mean as a function of the number of learners.

    Parameters
    ----------
    outputs
        Each learner's amplitude (learner, sample), in K.
    actual
        The true amplitude (sample), in K.

    Returns
    -------
    The root-mean-square error (learners) in K, for 1 to all N learners.

    Notes
    -----
    The mean square is over every possible choice of k learners. It has the closed form

        MSE(k) = MSE(N) + s^2 (1/k - 1/N)

    where s^2 is the sample variance between learners, averaged over samples.
    """
    total = len(outputs)
    count = np.arange(1, total + 1)
    scatter = outputs.var(axis=0, ddof=1, dtype=float).mean() if total > 1 else 0
    square = np.square(outputs.mean(axis=0, dtype=float) - actual).mean()
    return xr.DataArray(np.sqrt(square + scatter * (1 / count - 1 / total)), {"learners": count})
