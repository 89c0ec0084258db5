"""Cutting a model's ocean to the part that the Bjerknes index reads, on its own grid."""

import numpy as np
import xarray as xr

from tradewind.climate import axes
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box
from tradewind.errors import TradewindError

VARIABLES = ("thetao", "uo", "vo", "wo", "tauu", "tauuo", "hfds")
# The index's boxes span 5S-5N and 120E-80W. The margin is for derivatives and interpolation.
BOX = Box("equatorial Pacific", -10, 10, 115, 285)
DEEPEST = 500.0


def cut(dataset: xr.Dataset, variable: str) -> xr.Dataset:
    """The rows and columns that touch the box, down to 500 m. No value is read or changed."""
    lat, lon = (axes.find_horizontal(dataset, variable, a) for a in ("latitude", "longitude"))
    if lat is None or lon is None or len({*lat.dims, *lon.dims}) != 2:
        raise TradewindError("its grid has no rows and columns. Use a regridded copy of this run.")
    lat, lon = xr.broadcast(lat.reset_coords(drop=True), lon.reset_coords(drop=True))
    inside = BOX.contains(Grid(lat.values, lon.values))
    if not inside.any():
        raise TradewindError(f"has no cell in the {BOX.name}. Give a field that covers it.")
    eastward = lon.copy(data=np.where(inside, (lon.values - BOX.west) % 360, np.nan))
    along = {dim: eastward.mean(set(lon.dims) - {dim}).values for dim in lon.dims}
    row, column = sorted(along, key=lambda dim: float(np.nanstd(along[dim])))
    kept = {dim: np.flatnonzero(~np.isnan(along[dim])) for dim in along}
    # Some grids have their seam, and columns that repeat at it, inside the Pacific.
    _, order = np.unique(along[column][kept[column]].round(4), return_index=True)
    indexers = {row: kept[row], column: kept[column][order]}
    for dim in set(dataset[variable].dims) - {row, column}:
        levels = axes.as_vertical(dataset[dim])
        if levels is not None and levels.name == "depth":
            indexers[dim] = np.flatnonzero(levels.values <= DEEPEST)
    return dataset.isel(indexers)
