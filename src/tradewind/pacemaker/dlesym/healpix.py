"""Interpolation from HEALPix cells to maps. It uses their coordinates, so any order will do."""

import numpy as np
from scipy import sparse

from tradewind.climate.grids import Grid
from tradewind.pacemaker.emulator import Cells


def map_grid(nside: int) -> Grid:
    """Return the regular global grid that output is interpolated to.

    Parameters
    ----------
    nside
        The number of cells along the edge of a HEALPix face. The published model has 64, which
        gives a grid of one degree.
    """
    rows = round(180 * nside / 64)
    centres = (np.arange(2 * rows) + 0.5) * 180 / rows
    return Grid(centres[:rows] - 90, centres)


class ToMap:
    """Interpolates linearly along the two nearest rings of cells, and then between them.

    Parameters
    ----------
    cells
        The coordinates and the sea mask of the HEALPix cells.
    grid
        The regular grid to interpolate to.
    sea_only
        Whether to ignore land cells. A point is then NaN if they had over half of its weight.
    """

    def __init__(self, cells: Cells, grid: Grid, sea_only: bool = False) -> None:
        weights = _bilinear(cells.lat.ravel(), cells.lon.ravel(), grid)
        if sea_only:
            weights = sparse.csr_array(weights * cells.sea.ravel())
            weights.eliminate_zeros()
        total = weights.sum(axis=1)
        self._missing, self._shape = total < 0.5, grid.shape
        self._weights = sparse.csr_array(weights / total.clip(0.5)[:, None], dtype=np.float32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Interpolate values from (member, time, face, row, column) to (member, time, lat, lon)."""
        fields = values.reshape(-1, self._weights.shape[1])
        maps = np.stack([self._weights @ field for field in fields])
        maps[:, self._missing] = np.nan
        return maps.reshape(*values.shape[:2], *self._shape)


def _bilinear(lat: np.ndarray, lon: np.ndarray, grid: Grid) -> sparse.csr_array:
    # HEALPix cells lie on rings of constant latitude. The tolerance allows for rounding.
    order = np.argsort(lat)
    rings = np.split(order, np.flatnonzero(np.diff(lat[order]) > 0.01) + 1)
    # Each row of the map as a fractional ring number. Rows beyond the last ring take that ring.
    positions = np.interp(grid.lat, [lat[ring[0]] for ring in rings], np.arange(len(rings)))
    columns, shares = [], []
    for position in positions:
        south = min(int(position), len(rings) - 2)
        pair = [_along(rings[south + n], lon, grid.lon) for n in (0, 1)]
        north = position - south
        columns.append(np.c_[pair[0][0], pair[1][0]])
        shares.append(np.c_[pair[0][1] * (1 - north), pair[1][1] * north])
    size = grid.lat.size * grid.lon.size
    indices = (np.repeat(np.arange(size), 4), np.ravel(columns))
    return sparse.csr_array((np.ravel(shares), indices), (size, lat.size))


def _along(ring: np.ndarray, lon: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells west and east of each longitude on an evenly spaced ring, with weights."""
    ring = ring[np.argsort(lon[ring])]
    west, east = np.divmod((wanted - lon[ring[0]]) * ring.size / 360, 1)
    return ring[(west.astype(int)[:, None] + [0, 1]) % ring.size], np.c_[1 - east, east]
