"""Area means over boxes and the globe, on any grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.errors import TradewindError

COVERAGE = 0.9
"""The fraction of a region's area that must have data for its mean to represent the region."""


@dataclass(frozen=True)
class Box:
    """A named region, with inclusive limits in degrees north and east. It may cross Greenwich."""

    name: str
    south: float
    north: float
    west: float
    east: float

    @classmethod
    def from_edges(cls, edges: Sequence[float]) -> Self:
        """Return a user's box, named after its edges.

        Parameters
        ----------
        edges
            South, north, west and east, in degrees north and east. Longitudes may be negative.

        Raises
        ------
        TradewindError
            If they are not four such numbers, with south below north.
        """
        if len(edges) != 4 or not (
            -90 <= edges[0] < edges[1] <= 90 and all(-360 <= lon <= 360 for lon in edges[2:])
        ):
            raise TradewindError(
                f"{list(edges)} is not a box. Give its south, north, west and east edges in "
                "degrees, such as -5 5 190 240."
            )
        south, north, west, east = edges
        return cls(f"{south:g} to {north:g} N, {west:g} to {east:g} E", south, north, west, east)

    @property
    def width(self) -> float:
        """The degrees of longitude from `west` eastward to `east`; 360 if the two coincide."""
        return (self.east - self.west) % 360 or 360

    def contains(self, grid: Grid) -> np.ndarray:
        """Return a mask of the cells whose centres lie in the box.

        Parameters
        ----------
        grid
            Any grid. The mask has its shape.
        """
        return self.holds(*grid.points)

    def holds(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Return a mask of the points that lie in the box.

        Parameters
        ----------
        lat, lon
            In degrees north and east. Longitudes may be negative.
        """
        return (lat >= self.south) & (lat <= self.north) & ((lon - self.west) % 360 <= self.width)


NINO34 = Box("Nino3.4", -5, 5, 190, 240)
GLOBE = Box("global", -90, 90, 0, 360)


def box_mean(field: xr.DataArray, box: Box, ocean_only: bool = False) -> xr.DataArray:
    """Return the area-weighted mean of the cells centred in a box, skipping missing cells.

    Parameters
    ----------
    field
        A canonical field on any grid. The result keeps its other dimensions and its attributes.
    box
        The region to average.
    ocean_only
        Leave out the land, both from the mean and from the area that must have data.

    Raises
    ------
    TradewindError
        If the grid does not span the box, or any map has data for less than `COVERAGE` of it.
    """
    grid = Grid.of(field)
    inside = box.contains(grid) & (grid.areas > 0)
    if not inside.any() or not _spans(grid, box, inside, ocean_only):
        raise TradewindError(
            f"'{field.name}' does not cover the {box.name} region ({box.south} to {box.north} N, "
            f"{box.west} to {box.east} E). Give a field that does."
        )
    if ocean_only and not (inside := inside & is_ocean(grid)).any():
        raise TradewindError(f"the {box.name} region holds no ocean. Check its edges.")
    field = field.transpose(..., *grid.dims)
    values, areas = field.values[..., inside], grid.areas[inside]
    valid = ~np.isnan(values)
    covered = valid @ areas
    if (covered < COVERAGE * areas.sum()).any():
        where = np.unravel_index(np.argmin(covered), covered.shape)
        when = f" in {str(field[field.dims[0]].values[where[0]])[:10]}" if where else ""
        raise TradewindError(
            f"'{field.name}' has data for only {covered.min() / areas.sum():.0%} of the "
            f"{box.name} region{when}. Give a field without such gaps."
        )
    coords = {name: c for name, c in field.coords.items() if name not in ("lat", "lon")}
    mean = np.where(valid, values, 0) @ areas / covered
    return xr.DataArray(mean, coords, field.dims[: -len(grid.dims)], field.name, field.attrs)


def _spans(grid: Grid, box: Box, inside: np.ndarray, ocean_only: bool) -> bool:
    """Whether the cells in the box fill it or, on a coarse grid, one lies near every part of it."""
    height = np.degrees(np.sin(np.radians(box.north)) - np.sin(np.radians(box.south)))
    if grid.areas[inside].sum() >= COVERAGE * height * box.width:
        return True
    lat, lon = (c[grid.areas > 0] for c in grid.points)
    # On a coarse grid few centres lie in the box. Sample 5 x 11 points in it instead, and require
    # each to be within one cell width of a centre.
    north, east = np.meshgrid(np.linspace(box.south, box.north, 5), np.linspace(0, box.width, 11))
    if ocean_only and grid.unstructured:  # an ocean model's list has no cells on land
        sea = is_ocean(Grid(north, (box.west + east) % 360))
        north, east = north[sea], east[sea]
    # Differences of longitude, wrapped to the range -180 to 180.
    across = (lon[:, None] - box.west - east.ravel() + 180) % 360 - 180
    nearest = np.hypot(lat[:, None] - north.ravel(), across).min(axis=0)
    width = np.sqrt(np.median(grid.areas[inside]))
    if grid.unstructured:  # its coasts are not quite ours, and it may leave out small seas
        return bool(np.sum(nearest > 2 * width) <= 0.1 * nearest.size * ocean_only)
    return bool(nearest.max() <= width)


def require_surface_temperature(sst: xr.DataArray) -> None:
    """Raise `TradewindError` unless a field is a temperature without a vertical axis.

    Parameters
    ----------
    sst
        A canonical field.
    """
    if sst.attrs.get("units") != "degC" or {"level", "depth"} & set(sst.dims):
        raise TradewindError(f"'{sst.name}' is not a surface temperature. Give SST.")


def nino34(sst: xr.DataArray) -> xr.DataArray:
    """Return the mean over the Nino3.4 region (5S-5N, 170W-120W), in degC.

    Parameters
    ----------
    sst
        A canonical surface temperature. No climatology is subtracted from it.
    """
    require_surface_temperature(sst)
    return box_mean(sst, NINO34)


def global_mean(field: xr.DataArray) -> xr.DataArray:
    """Return the area-weighted mean over the globe.

    Parameters
    ----------
    field
        A canonical field. Each map must have data for `COVERAGE` of the area.
    """
    return box_mean(field, GLOBE)


def pattern_correlation(first: xr.DataArray, second: xr.DataArray, box: Box) -> float:
    """Return the centred, area-weighted correlation of two maps.

        r = sum(w x y) / sqrt(sum(w x^2) sum(w y^2))

    Here w is a cell's area, and x and y are the maps minus their area-weighted means.

    Parameters
    ----------
    first, second
        Maps on one grid. Cells that are missing in either are left out.
    box
        The region to compare.
    """
    grid = Grid.of(first)
    used = box.contains(grid) & first.notnull().values & second.notnull().values
    covariance = np.cov(first.values[used], second.values[used], aweights=grid.areas[used])
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))
