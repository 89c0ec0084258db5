"""The geometry of an unstructured grid, worked out from the centres of its cells alone."""

from typing import NamedTuple

import numpy as np


class Mesh(NamedTuple):
    """One value for each cell, on the unit sphere."""

    areas: np.ndarray
    """The area that is nearer to its centre than to any other. It is 0 for a repeated cell."""
    reach: np.ndarray
    """The distance within which its neighbours lie."""
    at_edge: np.ndarray
    """Whether it lies at a coast, or at the edge of the domain."""


def unit_vectors(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Return points on the unit sphere, with x, y and z along a new last axis.

    Parameters
    ----------
    lat, lon
        In degrees.
    """
    lat, lon = np.radians((lat, lon))
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def mesh(lat: np.ndarray, lon: np.ndarray) -> Mesh:
    """Measure the Voronoi cells of some centres, which are the cells of ICON and MPAS.

    Parameters
    ----------
    lat, lon
        1-D, in degrees. A cell without a position is NaN, and gets no area.
    """
    from scipy.spatial import ConvexHull, KDTree, QhullError  # slow to import, and seldom needed

    located = np.flatnonzero(~np.isnan(lat + lon))
    xyz = unit_vectors(lat[located], lon[located])
    kept = np.unique(xyz.round(9) + 0.0, axis=0, return_index=True)[1]
    xyz, size = xyz[kept], kept.size
    distances = KDTree(xyz).query(xyz, [min(2, size), min(7, size)])[0]
    try:
        hull = ConvexHull(xyz)  # on a sphere, its faces are the Delaunay triangles
        triangles = hull.simplices[hull.equations[:, 3] < 0]
    except QhullError:  # too few cells, or all on one line
        triangles = np.empty((0, 3), int)
    # Side i lies opposite corner i.
    sides = xyz[np.roll(triangles, -2, axis=1)] - xyz[np.roll(triangles, -1, axis=1)]
    squares = (sides**2).sum(axis=2)
    longest = np.sqrt(squares.max(axis=1))
    # Triangles also span the land between an ocean's cells, and these belong to no cell.
    usual = np.median(longest) if longest.size else 0
    short = longest <= np.maximum(1.4 * distances[triangles, 1].min(axis=1), 1.3 * usual)
    triangles, sides, squares = triangles[short], sides[short], squares[short]
    doubled = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)[:, None]
    dots = (squares.sum(axis=1, keepdims=True) - 2 * squares) / 2
    # The cotangent formula: each side gives both its ends the wedge up to the circumcentre.
    wedges = squares * dots / doubled / 8

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(
            triangles.ravel(), np.broadcast_to(values, triangles.shape).ravel(), size
        )

    turn = total(np.arctan2(doubled, dots)) / (2 * np.pi)
    areas, at_edge = total(wedges.sum(axis=1, keepdims=True) - wedges), turn < 0.95
    if at_edge.all():
        areas = np.maximum(distances[:, 0], 1e-6) ** 2
    elif at_edge.any():  # such a cell is open on one side, so it gets a closed neighbour's area
        areas[at_edge] = areas[~at_edge][KDTree(xyz[~at_edge]).query(xyz[at_edge])[1]]
    result = Mesh(np.zeros(lat.size), np.zeros(lat.size), np.zeros(lat.size, bool))
    for whole, part in zip(result, (areas, distances[:, 1], at_edge), strict=True):
        whole[located[kept]] = part
    return result
