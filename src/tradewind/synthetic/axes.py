"""Grids and time axes, and the labelled arrays built on them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cftime
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

SYNTHETIC = {"synthetic": "true"}

Years = tuple[int, int]
"""A first and a last year, both included."""

_NORTH = {"standard_name": "latitude", "units": "degrees_north"}
_EAST = {"standard_name": "longitude", "units": "degrees_east"}


@dataclass(frozen=True)
class Grid:
    """A horizontal grid, either regular or curvilinear.

    Parameters
    ----------
    lat, lon
        The cell centres in degrees, as two-dimensional arrays.
    dims
        The names of the two dimensions.
    coords
        The xarray coordinates that a field on this grid carries.
    """

    lat: np.ndarray
    lon: np.ndarray
    dims: tuple[str, str]
    coords: dict[str, Any]

    @property
    def area(self) -> np.ndarray:
        """Each cell's fraction of the sphere. It is valid only for an evenly spaced global grid."""
        weights = np.cos(np.radians(self.lat))
        return weights / weights.sum()

    def label(self, values: np.ndarray, name: str, units: str, **leading: Any) -> xr.DataArray:
        """Wrap values on this grid in a DataArray that is marked as synthetic.

        Parameters
        ----------
        values
            An array whose last two axes are the grid's.
        name, units
            The variable's name and its `units` attribute.
        **leading
            The coordinate of each axis before the grid's two, in order.
        """
        return xr.DataArray(
            values,
            dims=(*leading, *self.dims),
            coords={**leading, **self.coords},
            name=name,
            attrs={"units": units, **SYNTHETIC},
        )


def regular(lat: ArrayLike, lon: ArrayLike) -> Grid:
    """Build a regular grid from its two coordinates.

    Parameters
    ----------
    lat, lon
        One-dimensional coordinates in degrees, in any order and longitude convention.
    """
    rows, columns = np.asarray(lat, float), np.asarray(lon, float)
    lats, lons = np.meshgrid(rows, columns, indexing="ij")
    coords = {"lat": ("lat", rows, _NORTH), "lon": ("lon", columns, _EAST)}
    return Grid(lats, lons, ("lat", "lon"), coords)


def centred(spacing: float, west: float = 0.0) -> Grid:
    """Build a global grid of cell centres that runs from south to north.

    Parameters
    ----------
    spacing
        The size of a cell in degrees. It must divide 180.
    west
        The longitude of the western edge of the first column.
    """
    centres = (np.arange(2 * round(180 / spacing)) + 0.5) * spacing
    return regular(centres[centres < 180] - 90, centres + west)


def nodes(spacing: float, *, poles: bool) -> Grid:
    """Build a global grid of points that runs from north to south, and eastward from 0E.

    Parameters
    ----------
    spacing
        The distance between points in degrees. It must divide 180.
    poles
        Whether to include the rows at 90N and 90S.
    """
    rows = round(180 / spacing)
    lat = np.linspace(90, -90, rows + 1)
    return regular(lat if poles else lat[1:-1], np.arange(2 * rows) * spacing)


def curvilinear(spacing: float) -> Grid:
    """Build a global ocean grid that starts near 80E, is sheared, and is bent in the north.

    Parameters
    ----------
    spacing
        The nominal size of a cell in degrees. It must divide 180.
    """
    plain = centred(spacing, west=80)
    bend = np.sin(np.radians(3 * np.clip(plain.lat - 30, 0, None))) ** 2
    lat = plain.lat + 4 * bend * np.sin(np.radians(2 * plain.lon))
    lon = (plain.lon + 0.1 * plain.lat) % 360
    dims = ("j", "i")
    coords: dict[str, Any] = {
        dim: np.arange(size, dtype="int32") for dim, size in zip(dims, lat.shape, strict=True)
    }
    coords |= {"latitude": (dims, lat, _NORTH), "longitude": (dims, lon, _EAST)}
    return Grid(lat, lon, dims, coords)


def _dates(calendar: str, first_year: int, months: int, day: int) -> list[cftime.datetime]:
    # Decoding a date is a way to find the calendar's own subclass of cftime.datetime.
    date = type(cftime.num2date(0, "days since 2000-01-01", calendar))
    return [date(first_year + month // 12, month % 12 + 1, day) for month in range(months)]


@lru_cache(maxsize=32)
def mid_month_dates(calendar: str, first_year: int, months: int) -> xr.CFTimeIndex:
    """Return the 15th of each of a series of consecutive months.

    Parameters
    ----------
    calendar
        The name of a CF calendar.
    first_year
        The year whose January starts the series.
    months
        The length of the series.
    """
    return xr.CFTimeIndex(_dates(calendar, first_year, months, 15))


def month_bounds(time: xr.DataArray, units: str) -> np.ndarray:
    """Return the start and the end of each month as numbers, with shape (time, 2).

    Parameters
    ----------
    time
        The cftime dates of consecutive months, beginning with a January.
    units
        CF time units, such as "days since 1850-01-01".
    """
    first = time.values[0]
    edges = _month_edges(first.calendar, first.year, time.size, units)
    return np.stack([edges[:-1], edges[1:]], axis=1)


@lru_cache(maxsize=32)
def _month_edges(calendar: str, first_year: int, months: int, units: str) -> np.ndarray:
    return cftime.date2num(_dates(calendar, first_year, months + 1, 1), units).astype(float)
