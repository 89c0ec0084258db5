"""Land, sea and the divide between the Pacific and the Atlantic.

`land.npz` is Natural Earth's 1:50m land (version 4.1.0, public domain) sampled at the centres of a
quarter-degree grid: one bit a cell, rows from the south, columns from Greenwich.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from tradewind.climate.grids import Grid

# Latitude and longitude along the spine of the Americas. Panama is crossed from east to west.
_DIVIDE_NORTH = np.array(
    [(8.45, 279.4), (8.6, 278.0), (9.5, 276.5), (11, 274.7), (14, 273), (15.5, 269.5), (17, 265.5),
     (19, 261.5), (30, 254), (70, 240)]
)  # fmt: skip
_DIVIDE_SOUTH = np.array(
    [(-56, 292), (-18, 292), (0, 284), (7, 283.2), (8.45, 282.3), (9.2, 281.3)]
)


@cache
def _land_cells() -> np.ndarray:
    """The number of land cells among the 16 around each cell's south-west corner."""
    with (files(__package__) / "land.npz").open("rb") as file:
        land = np.unpackbits(np.load(file)["land"], axis=1)
    rows = np.pad(land, ((2, 1), (0, 0)), mode="edge")
    column_sums = rows[:-3] + rows[1:-2] + rows[2:-1] + rows[3:]
    return np.add.reduce([np.roll(column_sums, n, axis=1) for n in (2, 1, 0, -1)], dtype=np.uint8)


def is_ocean(grid: Grid) -> np.ndarray:
    """Return a mask that is True where less than half the square degree around a centre is land.

    Parameters
    ----------
    grid
        Any grid. The mask has its shape.
    """
    lat, lon = np.nan_to_num(grid.points)
    row = np.rint((lat + 90) * 4).astype(int).clip(0, 719)
    return _land_cells()[row, np.rint(lon * 4).astype(int) % 1440] < 8


def is_atlantic(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Return True for points east of the divide along the Americas, as far as Greenwich.

    Parameters
    ----------
    lat, lon
        In degrees north, and in degrees east from 0 to 360. Land is not excluded.
    """
    north = (lat >= _DIVIDE_NORTH[0, 0]) & (lon > np.interp(lat, *_DIVIDE_NORTH.T))
    # The Gulf of Panama lies east of the northern line, but is part of the Pacific.
    gulf_of_panama = (lat < 9.2) & (lon > 279.4)
    return (north & ~gulf_of_panama) | (lon > np.interp(lat, *_DIVIDE_SOUTH.T))
