"""Sparse interpolation weights, cached for each grid and mask."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from tradewind.climate.cells import unit_vectors
from tradewind.climate.grids import Grid
from tradewind.climate.land import is_atlantic, is_ocean
from tradewind.climate.triangles import REACH, Found, triangulate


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
    margin = 3 * max(REACH, float(np.sqrt(np.median(source.areas))))
    near = (lat >= target.lat[0] - margin) & (lat <= target.lat[-1] + margin)
    east = (lon - target.lon[0] + margin) % 360
    return np.flatnonzero(near & (east <= np.ptp(target.lon) + 2 * margin))


@lru_cache(maxsize=64)
def delaunay(
    source: Grid, target: Grid, valid: bytes, ocean: bool, moving: bool = False
) -> sparse.csr_array:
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
    moving
        Whether other masks are to follow. Each target's triangle is then searched for alone, which
        takes longer to start than triangulating does, but far less time for each mask.

    Returns
    -------
    scipy.sparse.csr_array
        Shape (target cell, cell of `neighbourhood`). Rows are empty outside the convex hull of the
        valid cells, inside wide holes, and beyond the edge of a curved domain.
    """
    near = neighbourhood(source, target)
    usable = np.unpackbits(np.frombuffer(valid, np.uint8), count=near.size).astype(bool)
    land, xyz, longest = _surroundings(source, target)
    # A field that is missing over most land is an ocean field, whatever its name.
    ocean = ocean or bool(land.size and usable[land].mean() < 0.5)
    parts = []
    for side in _sides(source, target, ocean):
        # Cells that share a position are one point, and the first that has data stands for it.
        entries = np.flatnonzero(usable[side.cells])[::-1]
        cell = np.full(len(side.points), -1)
        cell[side.point[entries]] = side.cells[entries]
        if moving and cell.size:
            inside, corners, shares = side.search(cell >= 0)
        else:
            kept = np.flatnonzero(cell >= 0)
            inside, corners, shares = triangulate(side.points[kept], side.targets)
            corners = kept[corners]
        parts.append((side.rows[inside], cell[corners], shares))
    rows, corners, shares = map(np.concatenate, zip(*parts, strict=True))
    # The triangles also fill the bays of a curved domain, from cells far apart along its edge.
    doubtful = np.flatnonzero(np.isfinite(longest[rows]))
    ends = xyz[corners[doubtful]]
    sides = np.linalg.norm(ends - np.roll(ends, 1, axis=1), axis=2).max(axis=1)
    within = np.delete(np.arange(rows.size), doubtful[sides > longest[rows[doubtful]]])
    rows, corners, shares = rows[within], corners[within], shares[within]
    if source.unstructured and not ocean:
        polar = _near_poles(source, target, usable, rows)
        rows, corners, shares = map(
            np.concatenate, zip((rows, corners, shares), polar, strict=True)
        )
    positions = (np.repeat(rows, 3), corners.ravel())
    shape = (target.points[0].size, near.size)
    weights = sparse.csr_array((shares.ravel().astype(np.float32), positions), shape)
    weights.eliminate_zeros()
    return weights


def _near_poles(
    source: Grid, target: Grid, usable: np.ndarray, done: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weigh the three nearest cells by distance where, in the plane, cells lie too far apart."""
    rows = np.setdiff1d(np.flatnonzero(abs(target.points[0]) > 60), done)
    _, xyz, longest = _surroundings(source, target)
    rows = rows[np.isinf(longest[rows])]  # those within the domain
    distance, corners = KDTree(xyz).query(unit_vectors(*target.points).reshape(-1, 3)[rows], 3)
    kept, closeness = np.r_[usable, False][corners].all(axis=1), 1 / (distance + 1e-9)
    return rows[kept], corners[kept], (closeness / closeness.sum(axis=1, keepdims=True))[kept]


@lru_cache(maxsize=16)
def _surroundings(source: Grid, target: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return what `delaunay` needs for every mask.

    That is which cells of `neighbourhood` are land, where they all lie on the unit sphere, and the
    longest side that each target's triangle may have: finite if its nearest cell is at an edge.
    """
    near = neighbourhood(source, target)
    xyz = unit_vectors(*(c.ravel()[near] for c in source.points))
    longest = np.full(target.points[0].size, np.inf)
    reach = source.edge_reach.ravel()[near]
    if np.isfinite(reach).any():
        longest = 2 * reach[KDTree(xyz).query(unit_vectors(*target.points).reshape(-1, 3))[1]]
    return np.flatnonzero(~is_ocean(source).ravel()[near]), xyz, longest


@dataclass(frozen=True)
class _Side:
    """Targets, and the source cells that they may be interpolated from, in the plane."""

    rows: np.ndarray
    """The flat positions of the targets."""
    targets: np.ndarray
    cells: np.ndarray
    """Positions in `neighbourhood`. A cell beside the seam occurs twice."""
    point: np.ndarray
    """For each of `cells`, its position in `points`."""
    points: np.ndarray

    @cached_property
    def search(self) -> Callable[[np.ndarray], Found]:
        from tradewind.climate.triangle_search import TriangleSearch  # Numba is slow to import

        return TriangleSearch(self.points, self.targets).find


@lru_cache(maxsize=4)
def _sides(source: Grid, target: Grid, ocean: bool) -> list[_Side]:
    lat, lon = (c.ravel()[neighbourhood(source, target)] for c in source.points)
    to_lat, to_lon = (c.ravel() for c in target.points)
    is_global = not np.isnan(target.lon_steps).any()
    wanted = is_ocean(target).ravel() if ocean else np.ones(to_lat.size, bool)
    basins = [(np.ones(lat.size, bool), wanted)]
    if ocean and not is_global:
        east, to_east = is_atlantic(lat, lon), is_atlantic(to_lat, to_lon)
        basins = [(~east, wanted & ~to_east), (east, wanted & to_east)]
    sides = []
    for sources, targets in basins:
        cells, rows = np.flatnonzero(sources), np.flatnonzero(targets)
        places = lon[cells] + 1j * lat[cells]
        if is_global:  # repeat the cells beside the seam beyond it
            places = np.r_[places, places - 360, places + 360]
            kept = np.abs(places.real - 180) < 220
            places, cells = places[kept], np.tile(cells, 3)[kept]
        # Sorting makes the triangles independent of the order in which a file holds its cells.
        places, point = np.unique(places, return_inverse=True)
        points = np.c_[places.real, places.imag]
        sides.append(_Side(rows, np.c_[to_lon[rows], to_lat[rows]], cells, point, points))
    return sides
