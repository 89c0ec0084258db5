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
from tradewind.climate import cells
from tradewind.errors import TradewindError

Part = tuple[np.ndarray, ...]
"""For each axis of a grid, some positions in ascending order."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Cell centres in degrees: 1-D and ascending on a regular grid, 2-D on a curvilinear one."""

    lat: np.ndarray
    lon: np.ndarray
    unstructured: bool = False
    """Whether `lat` and `lon` list the cells one by one, in the file's order."""

    @classmethod
    def of(cls, field: xr.DataArray | xr.Dataset) -> "Grid":
        """Return a field's grid. Equal grids share one cached instance.

        Parameters
        ----------
        field
            A canonical field with the coordinates `lat` and `lon`.
        """
        if "lat" not in field.coords or "lon" not in field.coords:
            name = getattr(field, "name", "the input")
            raise TradewindError(f"'{name}' has no latitude and longitude. Give a gridded field.")
        return _interned(
            cls(
                field.lat.values,
                field.lon.values,
                field.lat.ndim == 1 and field.lat.dims == field.lon.dims,
            )
        )

    @property
    def regular(self) -> bool:
        """Whether `lat` and `lon` are separate 1-D axes. They need not be evenly spaced."""
        return self.lat.ndim == 1 and not self.unstructured

    @property
    def dims(self) -> tuple[str, ...]:
        """The names of a map's dimensions, rows first."""
        if self.unstructured:
            return ("cell",)
        return ("lat", "lon") if self.regular else ("y", "x")

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and columns, or the number of cells of an unstructured grid."""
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

    def matches(self, other: "Grid") -> bool:
        """Tell whether another grid differs from this one by no more than rounding.

        Parameters
        ----------
        other
            Any grid.
        """
        if self.shape != other.shape or self == other:
            return self == other
        apart = np.fmax(
            abs(self.points[0] - other.points[0]),
            abs((self.points[1] - other.points[1] + 180) % 360 - 180),
        )
        # Two decimals are enough, unless the cells are nearly that small.
        allowed = min(
            0.011, 0.1 * np.nanmedian(np.hypot(*np.diff(self.points))) if apart.shape[-1] > 1 else 1
        )
        return not (apart > allowed).any()

    def cut(self, part: Part) -> "Grid":
        """Return a part of the grid.

        Parameters
        ----------
        part
            The positions to keep along each axis.
        """
        if self.regular:
            return _interned(Grid(self.lat[part[0]], self.lon[part[1]]))
        return _interned(Grid(self.lat[np.ix_(*part)], self.lon[np.ix_(*part)], self.unstructured))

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
        if self.unstructured:
            return self._mesh.areas * np.degrees(1) ** 2
        # On the unit sphere, a cell's area is the cross product of the steps along its two axes.
        xyz = cells.unit_vectors(*self.points)
        area = np.linalg.norm(np.cross(*np.gradient(xyz, axis=(0, 1))), axis=-1)
        # Ocean grids repeat cells along their seams. Only the first copy of each counts.
        first = np.zeros(area.size, bool)
        first[np.unique(self.lat + 1j * self.lon, return_index=True)[1]] = True
        return np.nan_to_num(area * first.reshape(area.shape)) * np.degrees(1) ** 2

    @cached_property
    def _mesh(self) -> cells.Mesh:
        return cells.mesh(self.lat, self.lon)

    @cached_property
    def edge_reach(self) -> np.ndarray:
        """For a cell at the domain's edge, the chord to its furthest neighbour; else infinite."""
        if self.unstructured:
            return np.where(self._mesh.at_edge, self._mesh.reach, np.inf)
        nowhere = np.full(self.shape, np.inf)
        if min(self.shape) < 2 or (self.regular and not np.isnan(self.lon_steps).any()):
            return nowhere
        xyz = cells.unit_vectors(*self.points)
        down, across = (np.linalg.norm(np.diff(xyz, axis=a), axis=-1) for a in (0, 1))
        at_edge = np.zeros(self.shape, bool)
        at_edge[[0, -1]] = True
        if self.regular:
            is_last = np.isnan(self.lon_steps)
            at_edge[:, is_last | np.roll(is_last, 1)] = True
            across = np.median(across, axis=1, keepdims=True)
        else:
            seam = np.linalg.norm(xyz[:, 0] - xyz[:, -1], axis=-1)
            # A global grid's first and last columns meet, or overlap by a few cells.
            if np.mean(seam > 4 * across[:, 0]) > 0.5:
                at_edge[:, [0, -1]] = True
            elif np.nanmax(self.lat) - np.nanmin(self.lat) > 140:
                return nowhere
            across = np.pad(across, ((0, 0), (0, 1)), mode="edge")
        diagonal = np.hypot(np.pad(down, ((0, 1), (0, 0)), mode="edge"), across)
        return np.where(at_edge & (diagonal > 0), diagonal, np.inf)


@lru_cache(maxsize=16)
def _interned(grid: Grid) -> Grid:
    """Return one cached instance for equal grids, so that their areas are computed once."""
    return Grid(grid.lat.copy(), grid.lon.copy(), grid.unstructured)


PACIFIC = Grid(np.arange(50) - 24.5, np.arange(165) + 120.5)
"""The tropical Pacific at 1 degree: 50 x 165 cells, 24.5S-24.5N and 120.5E-75.5W."""
GLOBAL = Grid((np.arange(64) + 0.5) * 180 / 64 - 90, np.arange(128) * 360 / 128)
"""The globe in 64 x 128 evenly spaced cells, with the first column at 0E."""


def arrange(lat: xr.DataArray, lon: xr.DataArray) -> tuple[Grid, dict[Hashable, np.ndarray]]:
    """Put a file's grid in canonical order.

    Parameters
    ----------
    lat, lon
        The file's coordinates in degrees or radians.

    Returns
    -------
    grid
        Latitude ascends, and longitude runs from 0 to 360.
    positions
        For the file's row dimension and then its column dimension, the positions to take to bring a
        map into that order. An unstructured grid keeps the order of its dimensions.

    Raises
    ------
    TradewindError
        If the grid is empty, too large or not in degrees, or repeats a coordinate.
    """
    if not (lat.size and lon.size):
        raise TradewindError(
            f"'{lon.name if lat.size else lat.name}' is empty. "
            "If the region was cut with a slice, give its limits in the order of the axis."
        )
    check_map_size({**lat.sizes, **lon.sizes}.values())
    lat, lon = lat.compute(), lon.compute()
    # MPAS leaves out the units of its radians.
    units = str(lat.attrs.get("units", "rad" if lat.name in ("latCell", "clat") else ""))
    if units.lower().startswith("rad") and abs(lat).max() < 1.571:
        lat, lon = (c.copy(data=np.degrees(c.values.astype(float))) for c in (lat, lon))
    # The faces of HEALPix and of a cubed sphere become one list of cells too.
    if lat.ndim != 2 and set(lat.dims) == set(lon.dims) and (abs(lat) <= 90.01).any():
        lon = lon.transpose(*lat.dims)
        lat, lon = (c.where((abs(lat) <= 90.01) & (abs(lon) <= 720)) for c in (lat, lon))
        grid = Grid(_degrees(lat).ravel(), _degrees(lon, wrap=True).ravel(), unstructured=True)
        return grid, {dim: np.arange(size) for dim, size in lat.sizes.items()}
    if len({*lat.dims, *lon.dims}) != 2:
        raise TradewindError(
            f"'{lat.name}' and '{lon.name}' are not degrees on one grid. Correct the file."
        )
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
        if values.ndim == 1:  # a first column that rounding has left just west of Greenwich
            values[values > 359.999] = 0
    # Adding 0.0 turns -0.0 into 0.0, whose bytes, and therefore hashes, differ.
    return values.astype(np.float32).astype(float).round(5) + 0.0
