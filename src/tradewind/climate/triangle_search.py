"""Finding the Delaunay triangle around each target alone, for a mask that moves at every step.

This is the simplex method. A target begins in a huge triangle. While a valid point lies inside that
triangle's circumcircle, the point replaces the one corner that the target can spare. Points are
tried in rings around the target, until the rings hold the whole circle.
"""

import numpy as np
from numba import njit

from tradewind.climate.triangles import REACH, SHEAR, Found, reach

_HUGE = 3000 * np.exp(1j * (0.3 + 2 * np.pi * np.arange(3) / 3))
"""A triangle around the origin that holds any map. Places are complex numbers here."""


class TriangleSearch:
    """Points that are sorted into square bins once, and then searched under any mask.

    Parameters
    ----------
    points, targets
        Longitude and latitude, with the shape (n, 2). There must be at least one point.
    """

    def __init__(self, points: np.ndarray, targets: np.ndarray) -> None:
        self._points = points = points @ SHEAR
        low, extent = points.min(axis=0), np.ptp(points, axis=0) + 1
        size = 1.5 * np.sqrt(extent.prod() / len(points))
        self._columns, rows = (extent // size).astype(int) + 1
        places = (points - low) / size
        bins = places.astype(int) @ (1, self._columns)
        self._order = np.argsort(bins, kind="stable")
        self._starts = np.searchsorted(bins[self._order], np.arange(self._columns * rows + 1))
        self._places = places[self._order] @ (1, 1j)
        self._targets = (targets @ SHEAR - low) / size @ (1, 1j)
        # Corners further away than this would only make a sliver along a coast.
        self._size, self._rings = size, int(5 * max(REACH, size) / size) + 1
        self._unmasked = self._search(np.ones(len(points), bool), self._targets)

    def _search(self, valid: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        count = targets.size
        corners, shares, nearest = np.full((count, 3), -1), np.zeros((count, 3)), np.zeros(count)
        bins = (self._places, valid, self._starts, self._columns)
        _search(*bins, self._rings, targets, corners, shares, nearest)
        return corners, shares, nearest

    def find(self, valid: np.ndarray) -> Found:
        """Return what `triangulate` would for the valid points.

        Parameters
        ----------
        valid
            A mask of the points.
        """
        corners, shares, nearest = (array.copy() for array in self._unmasked)
        valid = valid[self._order]
        # Masking points only removes triangles, so one that keeps its corners is still right.
        hit = np.flatnonzero(~(valid[corners] & (corners >= 0)).all(axis=1))
        corners[hit], shares[hit], nearest[hit] = self._search(valid, self._targets[hit])
        # A target that still needs a corner of the huge triangle lies outside the points.
        is_huge = corners < 0
        inside = np.flatnonzero(~(is_huge & (shares > 1e-13)).any(axis=1))
        corners = self._order[np.where(is_huge, corners.max(axis=1, keepdims=True), corners)]
        inside = inside[nearest[inside] * self._size <= reach(self._points[corners[inside[::16]]])]
        return Found(inside, corners[inside], np.where(is_huge, 0, shares)[inside])


@njit(cache=True, nogil=True, error_model="numpy")
def _search(
    places: np.ndarray,
    valid: np.ndarray,
    starts: np.ndarray,
    columns: int,
    rings: int,
    targets: np.ndarray,
    corners: np.ndarray,
    shares: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Fill in each target's corners and shares, and the distance to its nearest valid point."""
    rows = (starts.size - 1) // columns
    seen, z = np.empty(places.size, np.int64), np.empty(3, np.complex128)
    for t in range(targets.size):
        target, count, least = targets[t], 0, np.inf
        column, row = int(np.floor(target.real)), int(np.floor(target.imag))
        z[0], z[1], z[2] = _HUGE[0], _HUGE[1], _HUGE[2]
        centre, squared = 0j, _square(z[0])
        for ring in range(rings + 1):
            tried = count
            for y in range(max(row - ring, 0), min(row + ring + 1, rows)):
                stride = 1 if abs(y - row) == ring else 2 * ring
                for x in range(column - ring, column + ring + 1, stride):
                    if 0 <= x < columns:
                        for point in range(starts[y * columns + x], starts[y * columns + x + 1]):
                            if valid[point]:
                                seen[count], count = point, count + 1
            for _ in range(200):  # a bound, in case rounding makes the method cycle
                entering, closest = -1, np.inf
                for k in range(tried, count):
                    new = places[seen[k]] - target
                    if _square(new) < closest and _square(new - centre) < squared * (1 - 1e-11):
                        entering, closest = seen[k], _square(new)
                if entering < 0:
                    break
                new, least, tried = places[entering] - target, min(least, closest), 0
                # The ratio test keeps all the target's shares positive.
                leaving, lowest = 0, np.inf
                for i in range(3):
                    a, b = z[(i + 1) % 3], z[(i + 2) % 3]
                    gained = _cross(a - new, b - new)
                    ratio = (_cross(a, b) + 1e-14) / gained
                    if gained > 1e-9 and ratio < lowest:
                        leaving, lowest = i, ratio
                corners[t, leaving], z[leaving] = entering, new
                a, b = z[1] - z[0], z[2] - z[0]
                offset = (a * _square(b) - b * _square(a)) * (1j * (0.5 / _cross(a, b)))
                centre, squared = z[0] + offset, _square(offset)
            if np.sqrt(_square(centre)) + np.sqrt(squared) <= ring:
                break
        for i in range(3):
            shares[t, i] = _cross(z[(i + 1) % 3], z[(i + 2) % 3]) / _cross(z[1] - z[0], z[2] - z[0])
        nearest[t] = np.sqrt(least)


@njit(cache=True)
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@njit(cache=True)
def _square(a: complex) -> float:
    return a.real * a.real + a.imag * a.imag
