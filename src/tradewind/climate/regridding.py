"""Interpolating a canonical field to another grid, or reducing it to its global mean."""

from typing import Literal

import numpy as np
import xarray as xr

from tradewind.climate import quantities
from tradewind.climate.grids import GLOBAL, PACIFIC, Grid
from tradewind.climate.regions import global_mean
from tradewind.errors import TradewindError

Target = Literal["pacific", "global", "mean"]
GRIDS: dict[str, Grid] = {"pacific": PACIFIC, "global": GLOBAL}


def regrid(field: xr.DataArray, target: Target | Grid) -> xr.DataArray:
    """Interpolate a field. Cells that the source does not reach are missing, never zero.

    The Pacific grid uses linear interpolation on Delaunay triangles of the valid cells. Other grids
    use bilinear interpolation, or triangles if the source is not regular. Neither method conserves
    area means.

    Parameters
    ----------
    field
        A canonical field. It is returned as it is if it is already on the target grid.
    target
        A grid, the name of one, or "mean" for the global mean.

    Raises
    ------
    TradewindError
        If the field has no data on the target grid, or is regular and the target curvilinear.
    """
    if target == "mean":
        return global_mean(field) if "lat" in field.coords else field
    source, grid = Grid.of(field), target if isinstance(target, Grid) else GRIDS[target]
    if source == grid:
        return field
    field = field.transpose(..., *source.dims)
    maps = field.values.reshape(-1, source.points[0].size)
    if source.regular and grid != PACIFIC:
        if not grid.regular:
            raise TradewindError(
                f"'{field.name}' cannot be moved to a curvilinear grid. "
                "Put the field that it is compared with on a regular grid."
            )
        values = _bilinear(maps, source, grid)
    else:
        values = _delaunay(maps, source, grid, quantities.identify(field) == quantities.SST)
    # Testing the first map alone usually settles it, and is far cheaper.
    if np.isnan(values[0]).all() and np.isnan(values).all():
        raise TradewindError(
            f"'{field.name}' has no data on the grid asked for. Keep its own grid."
        )
    others = field.ndim - len(source.dims)
    coords = {name: c for name, c in field.coords.items() if name not in ("lat", "lon")}
    return xr.DataArray(
        values.reshape(*field.shape[:others], *grid.shape),
        coords | grid.coords,
        (*field.dims[:others], *grid.dims),
        field.name,
        field.attrs,
    )


def _bilinear(maps: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """Interpolate maps (map, cell), rescaling the weights over each target's valid corners.

    A target is missing unless its valid corners carry at least half of the weight.
    """
    from tradewind.climate import weights  # SciPy is slow to import, and an index needs none

    matrix = weights.bilinear(source, target)
    # Only the source cells that carry weight are copied, which matters on a fine grid.
    used = np.unique(matrix.indices)
    matrix, columns = matrix[:, used], np.ascontiguousarray(maps.take(used, axis=1).T)
    missing = np.isnan(columns)
    if missing.any():
        columns[missing] = 0
        total = matrix @ (~missing).astype(np.float32)
    else:
        total = matrix.sum(axis=1)[:, None]
    return np.ascontiguousarray((matrix @ columns / np.where(total > 0.499, total, np.nan)).T)


def _delaunay(maps: np.ndarray, source: Grid, target: Grid, ocean: bool) -> np.ndarray:
    """Interpolate maps (map, cell) on triangles of each map's own valid cells."""
    from tradewind.climate import weights

    near = weights.neighbourhood(source, target)
    out = np.empty((len(maps), target.points[0].size), np.float32)
    moving = False
    for start in range(0, len(maps), 24):  # a few maps at a time stay in the processor's cache
        block = maps[start : start + 24].take(near, axis=1)
        # Maps with the same missing cells share one matrix of weights.
        rows: dict[bytes, list[int]] = {}
        for row, valid in enumerate(np.packbits(~np.isnan(block), axis=1)):
            rows.setdefault(valid.tobytes(), []).append(row)
        # A few masks of a small grid are triangulated before the search would have started.
        moving |= len(rows) > (1 if near.size > 50_000 else 3)
        for mask, group in rows.items():
            matrix = weights.delaunay(source, target, mask, ocean, moving)
            values = matrix @ (block if len(rows) == 1 else block[group]).T
            # A target cell without weights would otherwise be zero.
            values[np.diff(matrix.indptr) == 0] = np.nan
            results, chosen = out[start : start + 24], slice(None) if len(rows) == 1 else group
            for cell in range(0, len(values), 512):  # transposed whole, it would leave the cache
                results[chosen, cell : cell + 512] = values[cell : cell + 512].T
    return out
