"""Linear regressions of ENSO amplitude on the mean state: the baselines for the networks."""

import numpy as np
import xarray as xr

from tradewind.enso.boxes import box_weights
from tradewind.learning.linear_algebra import solve_ridge

_PENALTIES = np.logspace(-6, 1, 15)
"""The candidate ridge penalties, as multiples of the mean states' total sum of squares."""


def fit_baselines(training: xr.Dataset, validation: xr.Dataset) -> xr.Dataset:
    """Fit the two linear baselines, `ridge` and `two_box`.

    `ridge` is a ridge regression on every cell, with the penalty that has the lowest mean squared
    error on the validation samples. `two_box` is ordinary least squares on the means of the central
    and the eastern box.

    Parameters
    ----------
    training
        The samples to fit: `mean_state` (sample, lat, lon) and `amplitude` (sample), both in K.
    validation
        Samples of the same form, used only to choose the ridge penalty.

    Returns
    -------
    xarray.Dataset
        `slope` (baseline, lat, lon) in K per K, and `intercept` (baseline) in K.
    """
    x, y = _as_arrays(training)
    x_val, y_val = _as_arrays(validation)
    centre, mean = x.mean(axis=0), y.mean()
    x, y = x - centre, y - mean

    # Solve for whichever are fewer, the cells or the samples. Both give the same slopes.
    tall = len(x) > x.shape[1]
    gram, moments = (x.T @ x, x.T @ y) if tall else (x @ x.T, y)
    solutions = solve_ridge(gram, moments, lambda eigenvalues: _PENALTIES * eigenvalues.sum())
    slopes = solutions if tall else x.T @ solutions
    errors = (x_val - centre) @ slopes + mean - y_val[:, None]
    ridge = slopes[:, np.square(errors).mean(axis=0).argmin()]

    # Spreading each box's slope over its cells lets both baselines be stored and applied as maps.
    shares = box_weights(training.mean_state)
    boxes = shares.values.reshape(2, -1).T
    both = np.stack([ridge, boxes @ np.linalg.lstsq(x @ boxes, y)[0]])
    return xr.Dataset(
        {
            "slope": (("baseline", "lat", "lon"), both.reshape(shares.shape)),
            "intercept": ("baseline", mean - both @ centre),
        },
        {"baseline": ["ridge", "two_box"], "lat": shares.lat, "lon": shares.lon},
    )


def apply_baselines(baselines: xr.Dataset, states: xr.DataArray) -> xr.DataArray:
    """Predict the ENSO amplitude of each mean state with each baseline.

    Parameters
    ----------
    baselines
        The result of `fit_baselines`.
    states
        Mean states (..., lat, lon) in K, on the grid of the fit.

    Returns
    -------
    xarray.DataArray
        The amplitude (..., baseline) in K. It is NaN where the mean state is missing.
    """
    return xr.dot(states, baselines.slope, dim=("lat", "lon")) + baselines.intercept


def _as_arrays(samples: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictors (sample, cell) and the amplitudes (sample,)."""
    maps = samples.mean_state.transpose("sample", "lat", "lon").values
    return maps.reshape(len(maps), -1).astype(float), samples.amplitude.values
