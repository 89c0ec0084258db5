"""Sparse interpolation weights, cached for each grid and mask."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_atlantic, is_ocean

_REACH = 3.0
"""The most degrees from a target to the nearest valid cell, unless the source is coarser."""


@lru_cache(maxsize=16)
def bilinear(source: Grid, target: Grid) -> sparse.csr_array:
    """Return the weights of bilinear interpolation.

    Longitude is periodic, and a global source's outermost rows extend to the poles.

    Parameters
    ----------
    source, target
        Regular grids.

    Returns
    -------
    scipy.sparse.csr_array
        Shape (target cell, source cell). Rows outside the source are empty or sum to zero.
    """
    lat, steps = source.lat, source.lon_steps
    wanted = target.lat
    # If a global grid ends within one row of a pole, targets beyond it take the last row.
    if lat.size > 1 and not np.isnan(steps).any():
        wanted = wanted.clip(
            lat[0] if lat[0] + 90 <= lat[1] - lat[0] else -90,
            lat[-1] if 90 - lat[-1] <= lat[-1] - lat[-2] else 90,
        )
    rows = _linear(lat, np.diff(lat, append=np.nan), wanted)
    columns = _linear(source.lon, steps, (target.lon - source.lon[0]) % 360 + source.lon[0])
    # Bilinear weights are the product of the linear weights along each axis.
    return sparse.kron(rows, columns, format="csr").astype(np.float32)


def _linear(centres: np.ndarray, steps: np.ndarray, wanted: np.ndarray) -> sparse.csr_array:
    """Return the weights (wanted, centre) of linear interpolation along one axis."""
    left = np.searchsorted(centres, wanted, side="right") - 1
    share = np.where(wanted == centres[left], 0, (wanted - centres[left]) / steps[left])
    inside = np.flatnonzero((left >= 0) & ~np.isnan(share))
    left, share = left[inside], share[inside]
    # The modulo joins the last column to the first.
    positions = (np.tile(inside, 2), np.r_[left, (left + 1) % centres.size])
    return sparse.csr_array((np.r_[1 - share, share], positions), (wanted.size, centres.size))


@lru_cache(maxsize=16)
def neighbourhood(source: Grid, target: Grid) -> np.ndarray:
    """Return the flat positions of the source cells that are near enough to the target to matter.

    Parameters
    ----------
    source
        Any grid.
    target
        A regular grid.
    """
    lat, lon = (c.ravel() for c in source.points)
    margin = 3 * max(_REACH, float(np.sqrt(np.median(source.areas))))
    near = (lat >= target.lat[0] - margin) & (lat <= target.lat[-1] + margin)
    east = (lon - target.lon[0] + margin) % 360
    return np.flatnonzero(near & (east <= np.ptp(target.lon) + 2 * margin))


@lru_cache(maxsize=64)
def delaunay(source: Grid, target: Grid, valid: bytes, ocean: bool) -> sparse.csr_array:
    """Return the weights of linear interpolation on Delaunay triangles of the valid cells.

    Parameters
    ----------
    source
        Any grid.
    target
        A regular grid.
    valid
        Which cells of `neighbourhood` have data, as packed bits so that they can be a cache key.
    ocean
        Whether the field is defined only at sea; one that lacks most land counts too. Targets on
        land then get no weights and, on a regional target, the two sides of the Americas are
        interpolated separately.

    Returns
    -------
    scipy.sparse.csr_array
        Shape (target cell, cell of `neighbourhood`). Rows are empty outside the convex hull of the
        valid cells and inside wide holes.
    """
    near = neighbourhood(source, target)
    usable = np.unpackbits(np.frombuffer(valid, np.uint8), count=near.size).astype(bool)
    lat, lon = (c.ravel()[near] for c in source.points)
    to_lat, to_lon = (c.ravel() for c in target.points)
    sides = [(usable, np.ones(to_lat.size, bool))]
    # A field that is missing over most land is an ocean field, whatever its name.
    over_land = usable[~is_ocean(source).ravel()[near]]
    if ocean or (over_land.size and over_land.mean() < 0.5):
        sea = is_ocean(target).ravel()
        sides = [(usable, sea)]
        if np.isnan(target.lon_steps).any():
            east, to_east = is_atlantic(lat, lon), is_atlantic(to_lat, to_lon)
            sides = [(usable & ~east, sea & ~to_east), (usable & east, sea & to_east)]

    weights = sparse.csr_array((to_lat.size, near.size), dtype=np.float32)
    for sources, targets in sides:
        cells, rows = np.flatnonzero(sources), np.flatnonzero(targets)
        points = np.c_[lon[cells], lat[cells]]
        if not np.isnan(target.lon_steps).any():  # repeat the cells beside the seam beyond it
            points = np.vstack([points, points - (360, 0), points + np.array((360, 0))])
            kept = np.abs(points[:, 0] - 180) < 220
            points, cells = points[kept], np.tile(cells, 3)[kept]
        # Sorting makes the triangles independent of the order in which a file holds its cells.
        points, first = np.unique(points, axis=0, return_index=True)
        inside, corners, shares = _barycentric(points, np.c_[to_lon[rows], to_lat[rows]])
        positions = (np.repeat(rows[inside], 3), cells[first][corners].ravel())
        weights += sparse.csr_array((shares.ravel().astype(np.float32), positions), weights.shape)
    return weights


def _barycentric(points: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the targets that can be interpolated, and their triangles' corners and weights."""
    from scipy.spatial import Delaunay, KDTree, QhullError  # slow to import, and seldom needed

    # A rectangle's corners share a circle, which leaves its diagonal open and Qhull slow. A slight
    # shear settles both, and barycentric shares do not change under it.
    shear = np.array([[1, 0], [1e-4, 1]])
    points, targets = points @ shear, targets @ shear
    try:
        mesh = Delaunay(points)
    except (QhullError, ValueError):  # too few points, or all on one line: nothing is inside
        return np.empty(0, int), np.empty((0, 3), int), np.empty((0, 3))
    corners = points[mesh.simplices]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    # Triangles also span holes in the data, so targets far from every valid cell are left out.
    reach = max(_REACH, float(np.median(longest)))
    triangle = mesh.find_simplex(targets)
    inside = np.flatnonzero((triangle >= 0) & (KDTree(points).query(targets)[0] <= reach))
    transform = mesh.transform[triangle[inside]]
    shares = np.einsum("nij,nj->ni", transform[:, :2], targets[inside] - transform[:, 2])
    return inside, mesh.simplices[triangle[inside]], np.c_[shares, 1 - shares.sum(axis=1)]
