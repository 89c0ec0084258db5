"""How well a learner predicts the response and the feedback of model runs."""

from collections.abc import Iterable, Mapping

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate import windows
from tradewind.feedback import monitor, splits
from tradewind.feedback.baselines import Linear

_HELD_MEMBERS = 3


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


def true_and_predicted(learner: monitor.Learner, runs: xr.Dataset) -> xr.Dataset:
    """Return the runs' `true` feedback from their fluxes, and the one `predicted` from their maps.

    Parameters
    ----------
    learner
        Predicts the response, which is averaged over its seeds.
    runs
        The `maps`, global `temperature` and `response` of one or more model runs.
    """
    predicted = monitor.respond(learner, runs.maps).mean("seed")
    responses = {"true": runs.response, "predicted": predicted}
    return xr.Dataset({name: monitor.slopes(r, runs.temperature) for name, r in responses.items()})


def window_errors(learner: monitor.Learner, samples: Iterable[xr.Dataset]) -> xr.Dataset:
    """Measure a learner's error in every 30-year window of each model's last three members.

    Parameters
    ----------
    learner
        Predicts the response, which is averaged over its seeds.
    samples
        Each model's `maps`, `temperature` and `response`, along (member, year).

    Returns
    -------
    xr.Dataset
        Along `window`: the feedback's `error` (predicted minus true) in W m-2 K-1; the `leverage`,
        as in `monitor.leverage`; `noise`, the variance of the annual errors about their regression
        on temperature; and `memory`, their lag-one autocovariance.
    """
    parts = []
    for runs in samples:
        runs = runs.isel(member=slice(-_HELD_MEMBERS, None))
        annual_errors = monitor.respond(learner, runs.maps).mean("seed") - runs.response
        # Each row is one window of one member.
        temperature, misfit = (
            sliding_window_view(a.values, windows.LENGTH, axis=1).reshape(-1, windows.LENGTH)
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
            "noise": (residuals**2).sum(axis=1) / (windows.LENGTH - 2),
            "memory": (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1) / (windows.LENGTH - 2),
        }
        parts.append(xr.Dataset({name: ("window", values) for name, values in columns.items()}))
    return xr.concat(parts, "window")


def unseen_members(samples: Iterable[xr.Dataset]) -> list[xr.Dataset]:
    """Select from each model the members that have test years and no training year.

    Parameters
    ----------
    samples
        Each model's samples, with their `role` (member, year).
    """

    def is_unseen(role: xr.DataArray) -> np.ndarray:
        return ((role == splits.TEST).any("year") & (role != splits.TRAINING).all("year")).values

    return [s.isel(member=is_unseen(s.role)) for s in samples]


def ridge_errors(by_model: Mapping[str, list[xr.Dataset]]) -> dict[str, xr.Dataset]:
    """Return each model's `window_errors` for a ridge regression fitted to all the other models.

    Parameters
    ----------
    by_model
        The samples of two or more models. Each has a dataset for every experiment that it ran.
    """
    errors = {}
    for model, own in by_model.items():
        others = [runs for name in by_model if name != model for runs in by_model[name]]
        errors[model] = window_errors(Linear.ridge(*splits.training_arrays(others)), own)
    return errors
