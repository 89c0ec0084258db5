"""How well a learner gives the response and the feedback of model runs."""

from collections.abc import Iterable, Mapping

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate import windows
from tradewind.feedback import monitor, splits
from tradewind.feedback.baselines import Linear

_HELD_MEMBERS = 3


def scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """The five scores of the paper's Fig. S3, along the last axis."""
    error = truth.astype(float) - predicted
    return {
        "r2": 1 - (error**2).mean(axis=-1) / truth.var(),
        "rmse": np.sqrt((error**2).mean(axis=-1)),
        "mean_absolute_error": abs(error).mean(axis=-1),
        "largest_error": abs(error).max(axis=-1),
        "mean_error": error.mean(axis=-1),
    }


def true_and_predicted(learner: monitor.Learner, runs: xr.Dataset) -> xr.Dataset:
    """The feedback of runs from their own fluxes, and from their temperature alone."""
    predicted = monitor.respond(learner, runs.maps).mean("seed")
    responses = {"true": runs.response, "predicted": predicted}
    return xr.Dataset({name: monitor.slopes(r, runs.temperature) for name, r in responses.items()})


def window_errors(learner: monitor.Learner, samples: Iterable[xr.Dataset]) -> xr.Dataset:
    """For each `window` of the last three members: the feedback's `error`, and its noise.

    `noise` is the variance of the annual errors about their line, and `memory` their covariance
    with those of the next year.
    """
    parts = []
    for runs in samples:
        runs = runs.isel(member=slice(-_HELD_MEMBERS, None))
        missed = monitor.respond(learner, runs.maps).mean("seed") - runs.response
        warmth, miss = (
            sliding_window_view(a.values, windows.LENGTH, axis=1).reshape(-1, windows.LENGTH)
            for a in (runs.temperature, missed)
        )
        warmth, miss = (a - a.mean(axis=1, keepdims=True) for a in (warmth, miss))
        spread = (warmth**2).sum(axis=1)
        error = (warmth * miss).sum(axis=1) / spread
        rest = miss - error[:, None] * warmth
        columns = {
            "error": error,
            "leverage": spread**-0.5,
            "noise": (rest**2).sum(axis=1) / (windows.LENGTH - 2),
            "memory": (rest[:, 1:] * rest[:, :-1]).sum(axis=1) / (windows.LENGTH - 2),
        }
        parts.append(xr.Dataset({name: ("window", values) for name, values in columns.items()}))
    return xr.concat(parts, "window")


def unseen_members(samples: Iterable[xr.Dataset]) -> list[xr.Dataset]:
    """The members that hold test years and no training year."""
    return [
        s.isel(member=((s.role == splits.TEST).any("year") & (s.role > 0).all("year")).values)
        for s in samples
    ]


def ridge_errors(by_model: Mapping[str, list[xr.Dataset]]) -> dict[str, xr.Dataset]:
    """The `window_errors` of each model, for a ridge regression on all the others."""
    errors = {}
    for model, own in by_model.items():
        others = [runs for name in by_model if name != model for runs in by_model[name]]
        errors[model] = window_errors(Linear.ridge(*splits.learning_parts(others)), own)
    return errors
