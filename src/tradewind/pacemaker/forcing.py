"""Interpolating observed SST and its anomalies to an emulator's cells."""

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
from tradewind.pacemaker.emulator import Cells, Variable

_ONE_DEGREE = Grid(np.arange(180) - 89.5, np.arange(360) + 0.5)
_ICE_FREE = 60
"""The latitude beyond which a product may have no SST, because of sea ice."""


def regular(field: xr.DataArray) -> xr.DataArray:
    """Return a field on a regular grid: its own if that is regular, and otherwise one degree.

    Parameters
    ----------
    field
        A field on any grid.
    """
    return field if Grid.of(field).regular else regrid(field, _ONE_DEGREE)


def on_cells(values: np.ndarray, grid: Grid, cells: Cells, needed: np.ndarray) -> np.ndarray:
    """Interpolate one SST map bilinearly to an emulator's cells.

    Land and gaps are first filled linearly along longitude, so the result is finite everywhere.

    Parameters
    ----------
    values
        The map by (lat, lon), with NaN where it has no SST.
    grid
        Its regular grid.
    cells
        Where the emulator holds SST. The result has their shape.
    needed
        True for the cells whose SST the experiment sets.

    Raises
    ------
    TradewindError
        If the map covers under 90% of the needed ocean cells within 60 degrees of the equator.
    """
    valid = ~np.isnan(values)
    # The pattern of gaps rarely changes, so the operator is cached under it, as hashable bytes.
    matrix, covered = _interpolation_matrix(grid, cells, np.packbits(valid).tobytes())
    found = covered[needed & cells.sea & (np.abs(cells.lat) <= _ICE_FREE)]
    if not valid.any() or found.sum() < COVERAGE * found.size:
        raise TradewindError(
            f"has SST for only {found.sum() / max(found.size, 1):.0%} of the sea that the "
            "experiment sets. Give a complete field, or use a smaller `mask` and leave out `goga`."
        )
    return (matrix @ values[valid]).reshape(cells.lat.shape)


def climatology_on_cells(months: xr.DataArray, cells: Cells, needed: np.ndarray) -> np.ndarray:
    """Interpolate a climatology with `on_cells`. The result is by (month, *cells).

    Parameters
    ----------
    months
        SST by (month, lat, lon) on a regular grid.
    cells
        Where the emulator holds SST.
    needed
        True for the cells whose SST the experiment sets.
    """
    return np.stack([on_cells(month, Grid.of(months), cells, needed) for month in months.values])


def with_land_filled(months: np.ndarray, cells: Cells, sst: Variable) -> np.ndarray:
    """Replace an emulator's own SST over land by values filled in from its sea, as in `on_cells`.

    Parameters
    ----------
    months
        Its SST climatology, by (month, *cells).
    cells
        Where it holds SST.
    sst
        Its output variable, which takes the cells to a map.
    """
    sea = sst.to_grid(cells.sea[None, None].astype(np.float32))[0]
    sums = sst.to_grid(np.where(cells.sea, months, 0)[None].astype(np.float32))[0]
    maps = sums / np.where(sea > 0.5, sea, np.nan)
    field = regular(xr.DataArray(maps, sst.grid.coords, ("month", *sst.grid.dims), "sst"))
    return np.where(cells.sea, months, climatology_on_cells(field, cells, np.zeros_like(cells.sea)))


def observed_anomalies(
    read: Callable[[Years], xr.DataArray],
    years: Years,
    normal: np.ndarray,
    cells: Cells,
    needed: np.ndarray,
) -> Callable[[int], np.ndarray]:
    """Return a function that gives a month's SST minus the climatology, on the cells.

    Its months are counted from January of year 0, and are read a decade at a time. Months before or
    after `years` repeat the first or last anomaly, since `Target` looks two months either way.

    Parameters
    ----------
    read
        Loads the monthly SST of some years, in degC.
    years
        The first and last year that may be read.
    normal
        The climatology in degC, by (month, *cells).
    cells
        Where the emulator holds SST.
    needed
        True for the cells whose SST the experiment sets.
    """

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
    """Return the bilinear weights from a regular grid to cells, as a (cell, grid point) matrix.

    Parameters
    ----------
    grid
        The grid to interpolate from.
    cells
        The cells to interpolate to. Those off a regional grid get a row of zeros.
    """
    lat, lon = cells.lat.ravel(), cells.lon.ravel()
    rows, columns = grid.shape
    y = np.interp(lat, grid.lat, np.arange(rows))
    # The first column is repeated 360 degrees on, so that interpolation wraps around the globe.
    around = np.r_[grid.lon, grid.lon[0] + 360]
    x = np.interp(np.where(lon < around[0], lon + 360, lon), around, np.arange(columns + 1))
    row, column = y.astype(int), x.astype(int)
    north, east = y - row, x - column
    # A grid that ends within one spacing of a pole counts as reaching it.
    reach = np.diff(grid.lat).max(initial=0)
    south_edge, north_edge = (
        e if abs(e) + reach < 90 else 90 * np.sign(e) for e in grid.lat[[0, -1]]
    )
    inside = (lat >= south_edge) & (lat <= north_edge)
    # Do not interpolate across the longitudes that a regional grid leaves out.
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
def _interpolation_matrix(
    grid: Grid, cells: Cells, bits: bytes
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the weights on a map's valid values, and whether each cell lies next to one."""
    valid = np.unpackbits(np.frombuffer(bits, np.uint8), count=np.prod(grid.shape)).astype(bool)
    weights = bilinear(grid, cells)
    covered = (weights @ valid > 0).reshape(cells.lat.shape)
    if not valid.any():
        return weights, covered
    filling = _land_filling if cells.land_is_read else _gap_filling
    matrix = weights @ filling(valid.reshape(grid.shape))[:, np.flatnonzero(valid)]
    # Cells off a regional grid take its first valid value, so that they hold a plausible SST.
    beyond = sparse.csr_array(weights.sum(axis=1)[:, None] == 0)
    return matrix + beyond @ sparse.eye_array(1, matrix.shape[1]), covered


def _gap_filling(valid: np.ndarray) -> sparse.csr_array:
    """Return weights that fill a map along longitude. An empty row copies the nearest other row."""
    size, usable = valid.shape[1], np.flatnonzero(valid.any(axis=1))
    columns, ends, shares = np.arange(size), [], []
    for row in range(len(valid)):
        source = usable[np.abs(usable - row).argmin()]
        known = np.flatnonzero(valid[source])
        before = np.searchsorted(known, columns, side="right") - 1
        west, east = known[before], known[(before + 1) % known.size]
        # Distances wrap around. In a row with one valid cell, both ends are that cell.
        share = (columns - west) % size / ((east - west - 1) % size + 1)
        ends.append(source * size + np.c_[west, east])
        shares.append(np.c_[1 - share, share])
    positions = (np.repeat(np.arange(valid.size), 2), np.ravel(ends))
    return sparse.csr_array((np.ravel(shares), positions), (valid.size, valid.size))


def _land_filling(valid: np.ndarray) -> sparse.csr_array:
    """Return weights that fill a map as DLESyM's training data and earth2studio's input are filled.

    Gaps are bridged along longitude, then across its seam, and then along latitude across the
    poles. So the empty rows of Antarctica run from its coast to the values at the North Pole.
    """
    filling, cells = sparse.eye_array(valid.size, format="csr"), np.arange(valid.size)
    rows: np.ndarray = cells.reshape(valid.shape)
    known = valid.ravel()
    for lines in (rows, *(np.roll(each, each.shape[1] // 2, axis=1) for each in (rows, rows.T))):
        size = lines.shape[1]
        position = np.arange(size)
        before = np.maximum.accumulate(np.where(known[lines], position, -1), axis=1)
        after = np.minimum.accumulate(np.where(known[lines], position, size)[:, ::-1], 1)[:, ::-1]
        line, place = np.nonzero((before >= 0) & (after < size))
        before, after, filled = before[line, place], after[line, place], lines[line, place]
        share = (place - before) / np.maximum(after - before, 1)
        ends = np.r_[filled, filled], np.r_[lines[line, before], lines[line, after]]
        filling = sparse.csr_array((np.r_[1 - share, share], ends), filling.shape) @ filling
        known = np.isin(cells, filled, kind="table")
    # A regional map can have gaps that none of the three passes bridges.
    return filling if known.all() else _gap_filling(known.reshape(valid.shape)) @ filling
