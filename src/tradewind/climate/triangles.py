"""Finding the Delaunay triangle around each target, by triangulating all the points."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import Delaunay, KDTree, QhullError

REACH = 3.0
"""The most degrees from a target to the nearest valid cell, unless the source is coarser."""
SHEAR = np.array([[1, 0], [1e-4, 1]])
"""A rectangle's corners share a circle, which leaves its diagonal open and Qhull slow.

A slight shear settles both, and barycentric shares do not change under it.
"""


class Found(NamedTuple):
    """The targets that can be interpolated."""

    inside: np.ndarray
    """Their positions among all targets."""
    corners: np.ndarray
    """For each, the positions of three points."""
    shares: np.ndarray
    """For each, the barycentric weights of those points."""


def triangulate(points: np.ndarray, targets: np.ndarray) -> Found:
    """Return the triangle of each target that lies among the points, and near one of them.

    Parameters
    ----------
    points, targets
        Longitude and latitude, with the shape (n, 2).
    """
    points, targets = points @ SHEAR, targets @ SHEAR
    try:
        mesh = Delaunay(points)
    except (QhullError, ValueError):  # too few points, or all on one line: nothing is inside
        return Found(np.empty(0, int), np.empty((0, 3), int), np.empty((0, 3)))
    triangle = mesh.find_simplex(targets)
    is_near = KDTree(points).query(targets)[0] <= reach(points[mesh.simplices])
    inside = np.flatnonzero((triangle >= 0) & is_near)
    transform = mesh.transform[triangle[inside]]
    shares = np.einsum("nij,nj->ni", transform[:, :2], targets[inside] - transform[:, 2])
    return Found(inside, mesh.simplices[triangle[inside]], np.c_[shares, 1 - shares.sum(axis=1)])


def reach(corners: np.ndarray) -> float:
    """Return how far a target may lie from the nearest point, since triangles also span holes.

    Parameters
    ----------
    corners
        Some typical triangles, with the shape (n, 3, 2).
    """
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    return max(REACH, float(np.median(longest))) if longest.size else REACH
