"""Filling the gaps in maps of temperature anomaly."""

import numpy as np

# SciPy imports `scipy.sparse` on first use, which keeps it out of planning.
import scipy

from tradewind.climate.grids import GLOBAL

_DAMPING = 1e-6
"""Sets the anomaly to 0 in a sea that has no observed cell, where any constant would fit."""


def infill(maps: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Fill gaps with the smoothest surface that meets the observed cells around them.

    That surface solves Laplace's equation on the sphere, so a filled cell is a weighted mean of
    observed ones, and never lies outside their range. A gap left at 0 would instead look like a
    region that has not warmed, which the networks take for a pattern.

    Parameters
    ----------
    maps
        Anomalies (year, lat, lon) on the global grid, with NaN in their gaps.
    cells
        The mask (lat, lon) of the cells that count. Nothing is interpolated across the others.

    Returns
    -------
    numpy.ndarray
        A copy of `maps` with no gap in `cells`.
    """
    values = maps.reshape(len(maps), -1).copy()
    gaps = np.isnan(values) & cells.ravel()
    if not gaps.any():
        return maps.copy()
    # Years with the same gaps share one factorisation.
    years: dict[bytes, list[int]] = {}
    for year in np.flatnonzero(gaps.any(axis=1)).tolist():
        years.setdefault(gaps[year].tobytes(), []).append(year)
    laplacian = _laplacian(cells)
    for group in years.values():
        gap = np.flatnonzero(gaps[group[0]])
        rows = laplacian[gap]
        known = rows @ np.nan_to_num(values[group]).T
        solve = scipy.sparse.linalg.splu(rows[:, gap].tocsc()).solve
        values[np.array(group)[:, None], gap] = solve(-known).T
    return values.reshape(maps.shape)


def _laplacian(cells: np.ndarray) -> "scipy.sparse.csr_array":
    """Link each cell to its four neighbours, by their common edge divided by their distance."""
    index = np.arange(cells.size).reshape(cells.shape)
    lat = np.radians(GLOBAL.points[0])
    first = np.r_[index.ravel(), index[:-1].ravel()]
    second = np.r_[np.roll(index, -1, axis=1).ravel(), index[1:].ravel()]
    weights = np.r_[1 / np.cos(lat).ravel(), np.cos((lat[1:] + lat[:-1]) / 2).ravel()]
    weights = weights * cells.ravel()[first] * cells.ravel()[second]
    links = scipy.sparse.csr_array((weights, (first, second)), shape=(cells.size,) * 2)
    links = links + links.T
    return (scipy.sparse.diags_array(links.sum(axis=1) + _DAMPING) - links).tocsr()
