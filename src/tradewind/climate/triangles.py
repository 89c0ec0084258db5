"""Finding the Delaunay triangle around each target, also after some of the points are removed."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, KDTree, QhullError

REACH = 3.0
"""The most degrees from a target to the nearest valid cell, unless the source is coarser."""

_SHEAR = np.array([[1, 0], [1e-4, 1]])
_FAR = 3000 * np.exp(1j * (0.3 + 2 * np.pi * np.arange(3) / 3))
"""A triangle around the origin that holds any map, as complex numbers."""


class Found(NamedTuple):
    """The targets that can be interpolated."""

    inside: np.ndarray
    """Their positions among all targets."""
    corners: np.ndarray
    """For each, the positions of three points."""
    shares: np.ndarray
    """For each, the barycentric weights of those points."""


class Triangles:
    """The Delaunay triangles of some points, and the one in which each target lies.

    Parameters
    ----------
    points, targets
        Longitude and latitude, with the shape (n, 2).

    Attributes
    ----------
    found
        The result with all points.
    """

    def __init__(self, points: np.ndarray, targets: np.ndarray) -> None:
        # A rectangle's corners share a circle, which leaves its diagonal open and Qhull slow. A
        # slight shear settles both, and barycentric shares do not change under it.
        self._points, self._targets = points, targets = points @ _SHEAR, targets @ _SHEAR
        self.found = Found(np.empty(0, int), np.empty((0, 3), int), np.empty((0, 3)))
        try:
            self._mesh = mesh = Delaunay(points)
        except (QhullError, ValueError):  # too few points, or all on one line: nothing is inside
            return
        corners = points[mesh.simplices]
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
        # Triangles also span holes in the data, so targets far from every point are left out.
        self._reach = max(REACH, float(np.median(longest)))
        triangle = mesh.find_simplex(targets)
        inside = np.flatnonzero((triangle >= 0) & (KDTree(points).query(targets)[0] <= self._reach))
        transform = mesh.transform[triangle[inside]]
        shares = np.einsum("nij,nj->ni", transform[:, :2], targets[inside] - transform[:, 2])
        shares = np.c_[shares, 1 - shares.sum(axis=1)]
        self.found = Found(inside, mesh.simplices[triangle[inside]], shares)

    @cached_property
    def _neighbours(self) -> sparse.csr_array:
        starts, others = self._mesh.vertex_neighbor_vertices
        return sparse.csr_array(
            (np.ones(others.size, bool), others, starts), (len(self._points),) * 2
        )

    def without(self, removed: np.ndarray) -> Found:
        """Return what triangulating only the remaining points would find.

        A triangle that keeps its corners stays. The others lie in holes, whose new triangles have
        all their corners on the holes' rims.

        Parameters
        ----------
        removed
            A mask of the points.
        """
        inside, corners, shares = self.found
        hit = removed[corners].any(axis=1)
        if not hit.any():
            return self.found
        gone = np.flatnonzero(removed)
        around = self._neighbours[gone]
        hole = connected_components(around[:, gone], directed=False)[1]
        lost = np.searchsorted(gone, corners[removed[corners]])
        is_rim = np.zeros(removed.size, bool)
        is_rim[around[np.isin(hole, hole[lost])].indices] = True
        rim = np.flatnonzero(is_rim & ~removed)
        new = _locate(self._points[rim], self._targets[inside[hit]], self._reach)
        return Found(
            np.r_[inside[~hit], inside[hit][new.inside]],
            np.r_[corners[~hit], rim[new.corners]],
            np.r_[shares[~hit], new.shares],
        )


def _locate(points: np.ndarray, targets: np.ndarray, reach: float) -> Found:
    """Find each target's Delaunay triangle without triangulating, by the simplex method.

    Each target begins in a huge triangle. While a point lies inside its triangle's circumcircle,
    that point replaces the one corner that the target can spare.
    """
    if len(points) < 3:
        return Found(np.empty(0, int), np.empty((0, 3), int), np.empty((0, 3)))
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    inside = np.flatnonzero(np.isfinite(tree.query(targets, distance_upper_bound=reach)[0]))
    nearby = tree.query(targets[inside], min(6, len(points)))[1]
    # Complex numbers, measured from each target.
    places, origin = points @ (1, 1j), targets[inside] @ (1, 1j)
    offsets = places[nearby] - origin[:, None]
    corners, z = np.full((inside.size, 3), -1), np.tile(_FAR, (inside.size, 1))
    active = np.arange(inside.size)
    for _ in range(100):
        if not active.size:
            break
        old = z[active]
        a, b = old[:, 1] - old[:, 0], old[:, 2] - old[:, 0]
        centre = old[:, 0] + 1j * (a * abs(b) ** 2 - b * abs(a) ** 2) / (2 * _cross(a, b))
        radius = abs(old[:, 0] - centre) * (1 - 1e-12) - 1e-10
        # The nearest points usually suffice, and are far cheaper to try than the tree.
        within = abs(offsets[active] - centre[:, None]) < radius[:, None]
        entering = nearby[active, within.argmax(axis=1)]
        ask = np.flatnonzero(~within.any(axis=1))
        at = centre[ask] + origin[active[ask]]
        distance, entering[ask] = tree.query(np.c_[at.real, at.imag])
        moves = np.ones(active.size, bool)
        moves[ask] = distance < radius[ask]
        active, old, entering = active[moves], old[moves], entering[moves]
        new = places[entering] - origin[active]
        # The ratio test keeps all the target's shares positive.
        wanted, gained = _shares(old), _shares(old - new[:, None])
        ratios = np.divide(
            wanted + 1e-14, gained, np.full_like(wanted, np.inf), where=gained > 1e-9
        )
        leaving = ratios.argmin(axis=1)
        corners[active, leaving], z[active, leaving] = entering, new
    shares = _shares(z)
    # A target that still needs a corner of the huge triangle lies outside the points' hull.
    is_far = corners < 0
    found = np.where(is_far, shares, 0).max(axis=1) <= 1e-13
    found[active] = False
    corners = np.where(is_far, corners.max(axis=1, keepdims=True), corners)
    return Found(inside[found], corners[found], np.where(is_far, 0, shares)[found])


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.real * b.imag - a.imag * b.real


def _shares(corners: np.ndarray) -> np.ndarray:
    """Return the barycentric weights of the origin in triangles of three complex numbers."""
    areas = _cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]])
    return areas / areas.sum(axis=1, keepdims=True)
