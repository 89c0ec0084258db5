"""Horizontal grids: their canonical order, their cell areas, and the two that the networks use."""

import hashlib
import math
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.errors import TradewindError


@dataclass(frozen=True, eq=False)
class Grid:
    """Cell centres in degrees: 1-D and ascending on a regular grid, 2-D on a curvilinear one."""

    lat: np.ndarray
    lon: np.ndarray

    @classmethod
    def of(cls, field: xr.DataArray) -> "Grid":
        """Return a field's grid. Equal grids share one cached instance.

        Parameters
        ----------
        field
            A canonical field with the coordinates `lat` and `lon`.
        """
        if "lat" not in field.coords or "lon" not in field.coords:
            raise TradewindError(
                f"'{field.name}' has no latitude and longitude. Give a gridded field."
            )
        return _interned(cls(field.lat.values, field.lon.values))

    @property
    def regular(self) -> bool:
        """Whether `lat` and `lon` are separate 1-D axes. They need not be evenly spaced."""
        return self.lat.ndim == 1

    @property
    def dims(self) -> tuple[str, str]:
        """The names of a map's dimensions, rows first."""
        return ("lat", "lon") if self.regular else ("y", "x")

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and columns."""
        return (self.lat.size, self.lon.size) if self.regular else self.lat.shape

    @property
    def coords(self) -> dict[Hashable, Any]:
        """`lat` and `lon` with their CF attributes, to pass to xarray as coordinates."""
        lat_dims, lon_dims = ("lat", "lon") if self.regular else (self.dims, self.dims)
        return {
            "lat": (lat_dims, self.lat, {"standard_name": "latitude", "units": "degrees_north"}),
            "lon": (lon_dims, self.lon, {"standard_name": "longitude", "units": "degrees_east"}),
        }

    @cached_property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude of every cell, each in the grid's shape."""
        if not self.regular:
            return self.lat, self.lon
        lat, lon = np.meshgrid(self.lat, self.lon, indexing="ij")
        return lat, lon

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the coordinates' bytes."""
        return hashlib.sha256(self.lat.tobytes() + b"|" + self.lon.tobytes()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and (self.digest, self.shape) == (other.digest, other.shape)

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def lon_steps(self) -> np.ndarray:
        """Degrees from each column of a regular grid to the next: NaN past a region's edge."""
        steps = np.diff(self.lon, append=self.lon[0] + 360)
        ranked = np.sort(steps)
        # On a regional grid, one step is far longer than the others: the gap outside the region.
        if steps.size == 1 or ranked[-1] > 1.5 * ranked[-2]:
            steps[np.argmax(steps)] = np.nan
        return steps

    @cached_property
    def areas(self) -> np.ndarray:
        """Cell areas in equatorial square degrees; 0 for repeated cells and unlocated ones."""
        if self.regular:
            # Cell edges lie midway between centres. Area is the width times the change in sin(lat).
            half = np.gradient(self.lat) / 2 if self.lat.size > 1 else np.array([0.5])
            middles = (self.lat[1:] + self.lat[:-1]) / 2
            edges = np.r_[self.lat[0] - half[0], middles, self.lat[-1] + half[-1]].clip(-90, 90)
            east, west = self.lon_steps, np.roll(self.lon_steps, 1)
            # The mean of the steps on both sides. At a region's edge, fmin and fmax skip the NaN.
            width = np.nan_to_num((np.fmin(east, west) + np.fmax(east, west)) / 2, nan=1.0)
            return np.outer(np.degrees(np.diff(np.sin(np.radians(edges)))), width)
        lat, lon = np.radians(self.points)
        # On the unit sphere, a cell's area is the cross product of the steps along its two axes.
        xyz = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)
        area = np.linalg.norm(np.cross(*np.gradient(xyz, axis=(0, 1))), axis=-1)
        # Ocean grids repeat cells along their seams. Only the first copy of each counts.
        first = np.zeros(area.size, bool)
        first[np.unique(self.lat + 1j * self.lon, return_index=True)[1]] = True
        return np.nan_to_num(area * first.reshape(area.shape)) * np.degrees(1) ** 2


@lru_cache(maxsize=16)
def _interned(grid: Grid) -> Grid:
    """Return one cached instance for equal grids, so that their areas are computed once."""
    return Grid(grid.lat.copy(), grid.lon.copy())


PACIFIC = Grid(np.arange(50) - 24.5, np.arange(165) + 120.5)
"""The tropical Pacific at 1 degree: 50 x 165 cells, 24.5S-24.5N and 120.5E-75.5W."""
GLOBAL = Grid((np.arange(64) + 0.5) * 180 / 64 - 90, np.arange(128) * 360 / 128)
"""The globe in 64 x 128 evenly spaced cells, with the first column at 0E."""


def arrange(lat: xr.DataArray, lon: xr.DataArray) -> tuple[Grid, dict[Hashable, np.ndarray]]:
    """Put a file's grid in canonical order.

    Parameters
    ----------
    lat, lon
        The file's coordinates in degrees, 1-D or 2-D.

    Returns
    -------
    grid
        Latitude ascends, and longitude runs from 0 to 360.
    positions
        For the file's row dimension and then its column dimension, the positions to take to bring a
        map into that order.

    Raises
    ------
    TradewindError
        If the grid is empty, unstructured, too large or not in degrees, or repeats a coordinate.
    """
    if not (lat.size and lon.size):
        raise TradewindError(
            f"'{lon.name if lat.size else lat.name}' is empty. "
            "If the region was cut with a slice, give its limits in the order of the axis."
        )
    if lat.ndim == 1 and lat.dims == lon.dims:
        raise TradewindError("its grid is unstructured. Interpolate it to a regular grid first.")
    check_map_size({**lat.sizes, **lon.sizes}.values())
    if lat.ndim == 2 or lon.ndim == 2:
        lat, lon = xr.broadcast(lat.reset_coords(drop=True), lon.reset_coords(drop=True))
        # Fill values in the coordinates mark cells that have no position.
        lat, lon = (c.where((abs(lat) <= 90.01) & (abs(lon) <= 720)) for c in (lat, lon))
        # The row axis is the one along which latitude changes most.
        row, column = sorted(lat.dims, key=lambda dim: -float(abs(lat.diff(dim).mean())))
        lat, lon = lat.transpose(row, column), lon.transpose(row, column)
        if not ((lat == lat[:, 0]).all() and (lon == lon[0]).all()):
            rows = np.arange(lat.shape[0])[:: -1 if lat.diff(row).mean() < 0 else 1]
            grid = Grid(_degrees(lat)[rows], _degrees(lon, wrap=True)[rows])
            return grid, {row: rows, column: np.arange(lat.shape[1])}
        # The grid is regular, although the file gives it 2-D coordinates.
        lat, lon = lat[:, 0], lon[0]
    if not (abs(lat) <= 90.01).all() or not (abs(lon) <= 720).all():
        raise TradewindError(f"'{lat.name}' and '{lon.name}' are not degrees. Correct the file.")
    lats, rows = np.unique(_degrees(lat), return_index=True)
    # This also drops a column at 360 degrees that repeats the one at 0.
    lons, columns = np.unique(_degrees(lon, wrap=True), return_index=True)
    if lats.size < lat.size or np.unique(lon).size < lon.size:
        raise TradewindError(f"'{lat.name}' or '{lon.name}' repeats a value. Correct the file.")
    return Grid(lats, lons), {lat.dims[0]: rows, lon.dims[0]: columns}


def check_map_size(shape: Collection[int]) -> None:
    """Raise an error if a map has more cells than `limits.CELLS`, before anything is read.

    Parameters
    ----------
    shape
        The length of each of the map's axes.
    """
    description = f"its map of {' x '.join(f'{size:,}' for size in shape)} cells"
    limits.CELLS.check(math.prod(shape), description, "Cut out a region, or coarsen it first.")


def _degrees(coordinate: xr.DataArray, wrap: bool = False) -> np.ndarray:
    """Round coordinates, so that a grid saved in single precision equals the same in double."""
    values = coordinate.values.astype(float)
    if wrap:
        values = values.round(5) % 360
    # Adding 0.0 turns -0.0 into 0.0, whose bytes, and therefore hashes, differ.
    return values.astype(np.float32).astype(float).round(5) + 0.0
