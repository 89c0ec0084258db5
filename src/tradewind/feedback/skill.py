"""How well a learner predicts the response and the feedback of model runs."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate.windows import LENGTH
from tradewind.feedback import monitor


def scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """Compute the five skill scores of Fig. S3 of Van Loon et al.

    Parameters
    ----------
    truth
        The true response (sample,) in W m-2.
    predicted
        The predicted response (..., sample).

    Returns
    -------
    dict
        `r2`, and in W m-2 `rmse`, `mean_absolute_error`, `largest_error` and `mean_error` (truth
        minus prediction). Each is reduced over the last axis.
    """
    error = truth.astype(float) - predicted
    return {
        "r2": 1 - (error**2).mean(axis=-1) / truth.var(),
        "rmse": np.sqrt((error**2).mean(axis=-1)),
        "mean_absolute_error": abs(error).mean(axis=-1),
        "largest_error": abs(error).max(axis=-1),
        "mean_error": error.mean(axis=-1),
    }


def true_and_predicted(
    learner: monitor.Learner, runs: xr.Dataset, length: int = LENGTH
) -> xr.Dataset:
    """Return the runs' `true` feedback from their fluxes, and the one `predicted` from their maps.

    Parameters
    ----------
    learner
        Predicts the response, which is averaged over its seeds.
    runs
        The `maps`, global `temperature` and `response` of one or more model runs.
    length
        The years in a window.
    """
    predicted = monitor.respond(learner, runs.maps).mean("seed")
    responses = {"true": runs.response, "predicted": predicted}
    return xr.Dataset(
        {name: monitor.slopes(r, runs.temperature, length) for name, r in responses.items()}
    )


def window_errors(
    learner: monitor.Learner, samples: Iterable[xr.Dataset], length: int = LENGTH
) -> xr.Dataset:
    """Measure a learner's error in every window of some model runs.

    Parameters
    ----------
    learner
        Predicts the response, which is averaged over its seeds.
    samples
        Each run's `maps`, `temperature` and `response`, along `year`.
    length
        The years in a window.

    Returns
    -------
    xr.Dataset
        Along `window`: the feedback's `error` (predicted minus true) in W m-2 K-1; the `leverage`,
        as in `monitor.leverage`; `noise`, the variance of the annual errors about their regression
        on temperature; and `memory`, their lag-one autocovariance.
    """
    parts = []
    for runs in samples:
        annual_errors = monitor.respond(learner, runs.maps).mean("seed") - runs.response
        # Each row is one window.
        temperature, misfit = (
            sliding_window_view(a.values, length, axis=-1).reshape(-1, length)
            for a in (runs.temperature, annual_errors)
        )
        temperature, misfit = (a - a.mean(axis=1, keepdims=True) for a in (temperature, misfit))
        sum_of_squares = (temperature**2).sum(axis=1)
        # The slope of the annual errors on temperature is the error of the feedback.
        error = (temperature * misfit).sum(axis=1) / sum_of_squares
        residuals = misfit - error[:, None] * temperature
        columns = {
            "error": error,
            "leverage": sum_of_squares**-0.5,
            "noise": (residuals**2).sum(axis=1) / (length - 2),
            "memory": (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1) / (length - 2),
        }
        parts.append(xr.Dataset({name: ("window", values) for name, values in columns.items()}))
    return xr.concat(parts, "window")
