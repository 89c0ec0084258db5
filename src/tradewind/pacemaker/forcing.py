"""Moving observed SST to an emulator's cells, and making each experiment's target of it."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import xarray as xr
from scipy import sparse

from tradewind.climate.calendars import Years, name_month
from tradewind.climate.grids import Grid
from tradewind.climate.regions import COVERAGE
from tradewind.climate.regridding import regrid
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.emulator import Cells

_ONE_DEGREE = Grid(np.arange(180) - 89.5, np.arange(360) + 0.5)
_ICE_FREE = 60
"""Degrees of latitude beyond which a product may leave the sea missing."""


def regular(field: xr.DataArray) -> xr.DataArray:
    """The field on its own grid if that is regular, and otherwise at one degree."""
    return field if Grid.of(field).regular else regrid(field, _ONE_DEGREE)


def on_cells(values: np.ndarray, grid: Grid, cells: Cells, needed: np.ndarray) -> np.ndarray:
    """One map of a regular grid, interpolated bilinearly. It must cover the `needed` sea.

    Land and gaps are first bridged linearly along longitude, so the result is finite.
    """
    valid = ~np.isnan(values)
    matrix, covered = _operator(grid, cells, np.packbits(valid).tobytes())
    found = covered[needed & cells.sea & (np.abs(cells.lat) <= _ICE_FREE)]
    if not valid.any() or found.sum() < COVERAGE * found.size:
        raise TradewindError(
            f"has SST for only {found.sum() / max(found.size, 1):.0%} of the sea that the "
            "experiment sets. Give a complete field, or a smaller `mask` and no `goga`."
        )
    return (matrix @ values[valid]).reshape(cells.lat.shape)


def climatology_on_cells(months: xr.DataArray, cells: Cells, needed: np.ndarray) -> np.ndarray:
    return np.stack([on_cells(month, Grid.of(months), cells, needed) for month in months.values])


def observed_anomalies(
    read: Callable[[Years], xr.DataArray],
    years: Years,
    normal: np.ndarray,
    cells: Cells,
    needed: np.ndarray,
) -> Callable[[int], np.ndarray]:
    """Each month less `normal`, read a decade at a time. The ends' anomalies hold beyond them."""

    @lru_cache(maxsize=1)
    def decade(first: int) -> tuple[np.ndarray, Grid]:
        field = regular(read((first, min(first + 9, years[1]))))
        return field.values, Grid.of(field)

    def anomaly(month: int) -> np.ndarray:
        month = min(max(month, years[0] * 12), years[1] * 12 + 11)
        decades, position = divmod(month - years[0] * 12, 120)
        values, grid = decade(years[0] + 10 * decades)
        with about(f"the forcing of {name_month(month)}"):
            return on_cells(values[position], grid, cells, needed) - normal[month % 12]

    return anomaly


def bilinear(grid: Grid, cells: Cells) -> sparse.csr_array:
    """Weights from a regular grid to cells. Those beyond a regional grid have none."""
    lat, lon = cells.lat.ravel(), cells.lon.ravel()
    rows, columns = grid.shape
    y = np.interp(lat, grid.lat, np.arange(rows))
    around = np.r_[grid.lon, grid.lon[0] + 360]
    x = np.interp(np.where(lon < around[0], lon + 360, lon), around, np.arange(columns + 1))
    row, column = y.astype(int), x.astype(int)
    north, east = y - row, x - column
    reach = np.diff(grid.lat).max(initial=0)
    south_edge, north_edge = (
        e if abs(e) + reach < 90 else 90 * np.sign(e) for e in grid.lat[[0, -1]]
    )
    inside = (lat >= south_edge) & (lat <= north_edge)
    inside &= (east == 0) | ~np.isnan(grid.lon_steps[column % columns])
    corners = [
        np.minimum(row + up, rows - 1) * columns + (column + right) % columns
        for up in (0, 1)
        for right in (0, 1)
    ]
    shares = [inside * a * b for a in (1 - north, north) for b in (1 - east, east)]
    positions = (np.tile(np.arange(lat.size), 4), np.concatenate(corners))
    return sparse.csr_array((np.concatenate(shares), positions), (lat.size, rows * columns))


@lru_cache(maxsize=4)
def _operator(grid: Grid, cells: Cells, bits: bytes) -> tuple[sparse.csr_array, np.ndarray]:
    """Weights from a map's valid values, and whether each cell lies beside one."""
    valid = np.unpackbits(np.frombuffer(bits, np.uint8), count=np.prod(grid.shape)).astype(bool)
    weights = bilinear(grid, cells)
    covered = (weights @ valid > 0).reshape(cells.lat.shape)
    if not valid.any():
        return weights, covered
    matrix = weights @ _bridges(valid.reshape(grid.shape))[:, np.flatnonzero(valid)]
    beyond = sparse.csr_array(weights.sum(axis=1)[:, None] == 0)
    return matrix + beyond @ sparse.eye_array(1, matrix.shape[1]), covered


def _bridges(valid: np.ndarray) -> sparse.csr_array:
    """Weights that fill a map from its valid cells. An empty row copies the nearest other."""
    size, usable = valid.shape[1], np.flatnonzero(valid.any(axis=1))
    columns, ends, shares = np.arange(size), [], []
    for row in range(len(valid)):
        source = usable[np.abs(usable - row).argmin()]
        known = np.flatnonzero(valid[source])
        before = np.searchsorted(known, columns, side="right") - 1
        west, east = known[before], known[(before + 1) % known.size]
        share = (columns - west) % size / ((east - west - 1) % size + 1)
        ends.append(source * size + np.c_[west, east])
        shares.append(np.c_[1 - share, share])
    positions = (np.repeat(np.arange(valid.size), 2), np.ravel(ends))
    return sparse.csr_array((np.ravel(shares), positions), (valid.size, valid.size))
