"""The climates that the networks were trained on, and whether a window lies among them.

The range is that of the bulk of the samples, since a few years far beyond the rest teach a network
little. It is judged by the global temperature of a year, and by its pattern.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate import windows
from tradewind.climate.grids import GLOBAL
from tradewind.feedback import splits
from tradewind.feedback.baselines import block_sums

Stage = Mapping[str, Mapping[str, xr.Dataset]]
"""The samples of one stage of training, by experiment and then by model."""

_TAIL = 0.01
"""The share of the years, at each end, that lies outside the range."""
_USUAL_YEARS = 0.9
"""A window's pattern is within the range if that of this share of its years is."""
_FLOOR = 10
"""The variance that every direction is allowed, as a multiple of the mean. With less, the ordinary
years of most left-out CMIP6 models lie outside the range; with more, a 1.5 K patch lies inside."""
_BLOCK_AREAS = block_sums(np.ones((1, *GLOBAL.shape), "float32"))[0]


def measure(stages: Sequence[Stage]) -> xr.Dataset:
    """Describe the training samples.

    A year's pattern is its map, in blocks of 4 x 4 cells, minus the training years' regression on
    global temperature. Its distance is Mahalanobis's, with a floor under the variances, so that
    noise in a direction that the models lack does not dominate.

    Parameters
    ----------
    stages
        The samples of pre-training and, if there is any, of fine-tuning.

    Returns
    -------
    xr.Dataset
        `training_range`, the lowest and highest global temperature anomaly in K that every stage
        has in its bulk, and the `regression` and `whitening` that `pattern_distance` needs.
    """
    ends = np.array([_bulk(stage, _training_temperatures) for stage in stages])
    # An experiment that a later stage repeats in part counts once, in full.
    every = {name: by_model for stage in stages[::-1] for name, by_model in stage.items()}
    samples = [runs for by_model in every.values() for runs in by_model.values()]
    training = np.concatenate([runs.role.values.ravel() == splits.TRAINING for runs in samples])
    blocks = np.concatenate([_blocks(runs) for runs in samples])[training]
    design = np.concatenate([_design(runs) for runs in samples])[training]
    regression = np.linalg.lstsq(design, blocks)[0]
    patterns = blocks - design @ regression
    variances, vectors = np.linalg.eigh(patterns.T @ patterns / len(patterns))
    known = xr.Dataset(
        {
            "training_range": ("end", [ends[:, 0].max(), ends[:, 1].min()]),
            "regression": (("term", "block"), regression),
            "whitening": (
                ("block", "mode"),
                vectors / np.sqrt(variances + _FLOOR * variances.mean()),
            ),
        }
    )
    # Held-out years count too, because the covariance fits the training years too well.
    _, limit = _bulk(every, lambda runs: _distance(runs, known))
    return known.assign(whitening=(known.whitening / limit).astype("float32"))


def pattern_distance(anomalies: xr.Dataset, known: xr.Dataset, length: int) -> xr.DataArray:
    """Return how unusual each window's patterns are. Above 1, they are outside the training range.

    Parameters
    ----------
    anomalies
        A record's `maps` and global `temperature`, along `year`.
    known
        The result of `measure`.
    length
        The years in a window.
    """
    years = windows.last_years(anomalies.year.values, length)
    each = sliding_window_view(_distance(anomalies, known), length)
    return xr.DataArray(np.quantile(each, _USUAL_YEARS, axis=1), {"year": years})


def out_of_range(estimates: xr.Dataset, training_range: xr.DataArray) -> xr.DataArray:
    """Flag the windows whose global temperatures or patterns are outside the training range.

    Parameters
    ----------
    estimates
        The result of `monitor.feedback`, for one record or along `product`. Patterns are judged if
        it has a `pattern_distance`.
    training_range
        The lowest and highest global temperature anomaly of the range, in K.

    Returns
    -------
    xr.DataArray
        1 for such a window, 0 for any other, and NaN where a product lacks the window.
    """
    lowest, highest = training_range.values
    beyond = (estimates.coldest < lowest) | (estimates.warmest > highest)
    beyond = beyond | (estimates.get("pattern_distance", 0) > 1)
    return beyond.astype(float).where(estimates.warmest.notnull())


def _bulk(stage: Stage, values: Callable[[xr.Dataset], np.ndarray]) -> tuple[float, float]:
    """Return the central range of some values, without each experiment's most extreme runs.

    Those are the runs of one model or, if the experiment has only one, of one of its members.
    """
    experiments = []
    for by_model in stage.values():
        groups = list(by_model.values())
        if len(groups) == 1:
            groups = [groups[0].isel(member=[at]) for at in range(groups[0].sizes["member"])]
        experiments.append([found for found in map(values, groups) if found.size])

    def end(sign: int) -> float:
        kept = []
        for groups in experiments:
            ranked = sorted(groups, key=lambda group: np.quantile(sign * group, 1 - _TAIL))
            kept += ranked[:-1] or ranked
        return sign * float(np.quantile(sign * np.concatenate(kept), 1 - _TAIL))

    return end(-1), end(1)


def _training_temperatures(runs: xr.Dataset) -> np.ndarray:
    return runs.temperature.values[runs.role.values == splits.TRAINING]


def _blocks(runs: xr.Dataset) -> np.ndarray:
    """Return each block's mean anomaly (sample, block), weighted by the root of its area."""
    return block_sums(runs.maps.values.reshape(-1, *GLOBAL.shape)) / np.sqrt(_BLOCK_AREAS)


def _design(runs: xr.Dataset) -> np.ndarray:
    return np.c_[runs.temperature.values.ravel(), np.ones(runs.temperature.size)]


def _distance(runs: xr.Dataset, known: xr.Dataset) -> np.ndarray:
    patterns = _blocks(runs) - _design(runs) @ known.regression.values
    return np.linalg.norm(patterns @ known.whitening.values, axis=1)
