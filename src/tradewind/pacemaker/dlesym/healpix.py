"""From HEALPix cells to maps, by the cells' own coordinates: their order does not matter."""

import numpy as np
from scipy import sparse

from tradewind.climate.grids import Grid
from tradewind.pacemaker.emulator import Cells


def map_grid(nside: int) -> Grid:
    """One degree for the published model, whose `nside` is 64."""
    rows = round(180 * nside / 64)
    centres = (np.arange(2 * rows) + 0.5) * 180 / rows
    return Grid(centres[:rows] - 90, centres)


class ToMap:
    """Linear along the two nearest rings of cells, and then between them.

    With `sea_only`, land cells have no weight, and a point is missing if they had most of it.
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
        """From (member, time, *cells) to (member, time, lat, lon)."""
        each = values.reshape(-1, self._weights.shape[1])
        maps = np.stack([self._weights @ one for one in each])
        maps[:, self._missing] = np.nan
        return maps.reshape(*values.shape[:2], *self._shape)


def _bilinear(lat: np.ndarray, lon: np.ndarray, grid: Grid) -> sparse.csr_array:
    order = np.argsort(lat)
    rings = np.split(order, np.flatnonzero(np.diff(lat[order]) > 0.01) + 1)
    positions = np.interp(grid.lat, [lat[ring[0]] for ring in rings], np.arange(len(rings)))
    columns, shares = [], []
    for position in positions:
        south = min(int(position), len(rings) - 2)
        pair = [_along(rings[south + n], lon, grid.lon) for n in (0, 1)]
        north = position - south
        columns.append(np.c_[pair[0][0], pair[1][0]])
        shares.append(np.c_[pair[0][1] * (1 - north), pair[1][1] * north])
    size = grid.lat.size * grid.lon.size
    places = (np.repeat(np.arange(size), 4), np.ravel(columns))
    return sparse.csr_array((np.ravel(shares), places), (size, lat.size))


def _along(ring: np.ndarray, lon: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells west and east of each longitude, and their weights. A ring is evenly spaced."""
    ring = ring[np.argsort(lon[ring])]
    west, east = np.divmod((wanted - lon[ring[0]]) * ring.size / 360, 1)
    return ring[(west.astype(int)[:, None] + [0, 1]) % ring.size], np.c_[1 - east, east]
