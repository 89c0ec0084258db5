"""Linear maps from mean state to amplitude, which a network must beat to be worth having."""

import numpy as np
import xarray as xr

from tradewind.enso.boxes import box_weights

_PENALTIES = np.logspace(-6, 1, 15)
"""Multiples of the mean states' total sum of squares."""


def fit_baselines(training: xr.Dataset, validation: xr.Dataset) -> xr.Dataset:
    """`slope(baseline, lat, lon)` and `intercept(baseline)` of `ridge` and `two_box`.

    The ridge regression sees every cell, with the penalty that does best on the validation samples.
    The other is ordinary least squares on the central and eastern boxes' means.
    """
    x, y = _table(training)
    x_val, y_val = _table(validation)
    centre, mean = x.mean(axis=0), y.mean()
    x, y = x - centre, y - mean

    tall = len(x) > x.shape[1]
    squares, vectors = np.linalg.eigh(x.T @ x if tall else x @ x.T)
    shrunk = (vectors.T @ (x.T @ y if tall else y))[:, None] / (
        squares[:, None] + _PENALTIES * squares.sum()
    )
    slopes = vectors @ shrunk if tall else x.T @ (vectors @ shrunk)
    errors = (x_val - centre) @ slopes + mean - y_val[:, None]
    ridge = slopes[:, np.square(errors).mean(axis=0).argmin()]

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
    """Each baseline's amplitude for each map, and missing where there is no map."""
    return xr.dot(states, baselines.slope, dim=("lat", "lon")) + baselines.intercept


def _table(samples: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    maps = samples.mean_state.transpose("sample", "lat", "lon").values
    return maps.reshape(len(maps), -1).astype(float), samples.amplitude.values
