"""Counts of events, and the density of their size and intensity, by sector and duration."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import xarray as xr
from scipy.interpolate import interpn
from scipy.stats import gaussian_kde

from tradewind.diagnostics.blocking.frequencies import PHASES

CLASSES = {"5-9": (5, 9), "10-14": (10, 14), "15+": (15, np.inf)}
"""The shortest and longest duration of each class of event, in days."""
SHARES = (25, 75)
"""The percentages of events that the contours of a density enclose."""
_POINTS = 64
_MEANS = {
    "mean_size": "size",
    "mean_intensity": "mean_intensity",
    "peak_intensity": "peak_intensity",
}


def density_axes(events: xr.Dataset) -> dict[str, np.ndarray]:
    """Return axes of `intensity` (m) and `size` (km2) that cover all but the most extreme events.

    Parameters
    ----------
    events
        An event table with `mean_intensity` and `size`. Pass the events of all runs, so that their
        densities share the same axes.
    """
    if not events.event.size:
        return dict.fromkeys(("intensity", "size"), np.linspace(0, 1, _POINTS))
    low, high = np.quantile(events.mean_intensity, [0, 0.995])
    return {
        "intensity": np.linspace(0.8 * low, 1.2 * high, _POINTS),
        "size": np.linspace(0, 1.3 * np.quantile(events["size"], 0.995), _POINTS),
    }


def census(events: xr.Dataset, axes: dict[str, np.ndarray], sectors: Sequence[str]) -> xr.Dataset:
    """Count and describe events by ENSO `phase`, `sector` and duration `class`.

    Parameters
    ----------
    events
        An event table from `events.tabulate`, with each event's `phase` (1, 0 or -1) added.
    axes
        The result of `density_axes`.
    sectors
        The names of the sectors to count in.

    Returns
    -------
    xarray.Dataset
        `count`, `mean_size` (km2), `mean_intensity` and `peak_intensity` (m), and `density` by
        intensity and size. The density is a Gaussian kernel estimate with Scott's bandwidth, and is
        missing for fewer than three events or for events that lie on a line. Its contour at
        `density_level` encloses `share` percent of the events.
    """
    groups = {"phase": [*PHASES], "sector": [*sectors], "class": [*CLASSES]}
    shape = tuple(map(len, groups.values()))
    shares = {"share": np.array(SHARES)}
    result = xr.Dataset(coords={**groups, **axes, **shares})
    for name in ("count", "density", "density_level", *_MEANS):
        extra = {"density": axes, "density_level": shares}.get(name, {})
        result[name] = (*groups, *extra), np.full((*shape, *map(len, extra.values())), np.nan)
    mesh = np.reshape(np.meshgrid(*axes.values(), indexing="ij"), (2, -1))
    duration = events.duration.values
    for at, (phase, sector, (shortest, longest)) in zip(
        np.ndindex(shape), product(PHASES.values(), groups["sector"], CLASSES.values()), strict=True
    ):
        chosen = np.isin(events.phase.values, phase) & (events.sector.values == sector)
        chosen &= (duration >= shortest) & (duration <= longest)
        result["count"].values[at] = chosen.sum()
        for name, column in _MEANS.items() if chosen.any() else ():
            result[name].values[at] = events[column].values[chosen].mean()
        points = np.array([events[name].values[chosen] for name in ("mean_intensity", "size")])
        # The kernel needs a covariance matrix that can be inverted.
        varied = chosen.sum() >= 3 and points.std(axis=1).all()
        if not varied or abs(np.corrcoef(points)[0, 1]) > 1 - 1e-9:
            continue
        density = gaussian_kde(points)(mesh).reshape(_POINTS, _POINTS)
        at_events = interpn([*axes.values()], density, points.T, bounds_error=False, fill_value=0)
        result.density.values[at] = density
        # The contour that encloses s% of the events is the density that s% of them exceed.
        result.density_level.values[at] = np.percentile(at_events, 100 - np.array(SHARES))
    return result
