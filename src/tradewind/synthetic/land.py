"""Idealised continents. Around the tropical Pacific they lie inside the real ones."""

from itertools import pairwise

import numpy as np

from tradewind.synthetic.axes import Grid

# Vertices are (longitude, latitude), with longitude from 20W to 340E.
Outline = tuple[tuple[float, float], ...]

_CONTINENTS: dict[str, Outline] = {
    "Africa": ((-15, 12), (-8, 30), (30, 30), (45, 8), (28, -32), (18, -32), (12, 6)),
    "Eurasia": ((0, 45), (35, 68), (170, 68), (135, 54), (116, 38), (116, 25), (45, 30), (40, 47)),
    "Australia": ((117, -33), (117, -23), (133, -17), (144, -20), (151, -28), (146, -37)),
    "North America": ((200, 68), (265, 67), (292, 48), (277, 32), (261, 31), (261, 21), (257, 21),
                      (247, 33), (238, 40), (237, 54)),
    "South America": ((284, 7), (297, 8), (322, -7), (288, -50), (291, -17), (285, -13), (281, -4)),
    "Antarctica": ((-21, -91), (-21, -72), (341, -72), (341, -91)),
}  # fmt: skip
_ISTHMUS: Outline = (
    (255, 30), (259.5, 19), (265, 17.2), (270, 15), (274.5, 13.5), (275.8, 10), (278.5, 8.5),
    (280.7, 9.2), (282.5, 8.3), (285, 6), (290, 0),
)  # fmt: skip


def is_land(grid: Grid, spacing: float) -> np.ndarray:
    """Return a mask that is True over land.

    Central America is just wide enough that no Pacific cell touches a Caribbean one, even at a
    corner. On a coarse grid it therefore covers some real ocean.

    Parameters
    ----------
    grid
        The cells to classify, by their centres.
    spacing
        The grid's spacing in degrees, which sets the width of Central America.
    """
    # A point is the complex number lon + i lat, which keeps the plane geometry short.
    points = (grid.lon + 20) % 360 - 20 + 1j * grid.lat
    land = _distance(points, _ISTHMUS) <= 0.75 * spacing
    for outline in _CONTINENTS.values():
        land |= _inside(points, outline)
    return land


def _inside(points: np.ndarray, outline: Outline) -> np.ndarray:
    # The angles that the edges subtend add up to 2 pi at a point inside, and to 0 outside.
    rays = [complex(*vertex) - points for vertex in (*outline, outline[0])]
    return np.abs(sum(np.angle(end * start.conj()) for start, end in pairwise(rays))) > np.pi


def _distance(points: np.ndarray, line: Outline) -> np.ndarray:
    distances = []
    for start, end in pairwise(complex(*vertex) for vertex in line):
        along = np.clip(((points - start) / (end - start)).real, 0, 1)
        distances.append(np.abs(points - start - along * (end - start)))
    return np.min(distances, axis=0)
