"""Three map projections, each with the part of the globe that it shows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import xarray as xr

from tradewind.climate.regions import Box

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class View(ABC):
    """A map projection, with the `box` of the globe that it shows."""

    box: Box

    @abstractmethod
    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        """Return the x and y coordinates of points on the page.

        Parameters
        ----------
        lon
            Degrees east, continuing eastward from the box's western edge, as `unwrap` returns them.
        lat
            Degrees north, in the same shape.
        """

    def unwrap(self, lon: np.ndarray) -> np.ndarray:
        """Shift longitudes by whole turns, to within 180 degrees of the middle of the box.

        Parameters
        ----------
        lon
            Degrees east, in any convention.
        """
        start = self.box.west + self.box.width / 2 - 180
        return (lon - start) % 360 + start

    def outline(self) -> Points:
        """Return the page coordinates of the map's border."""
        return self.project(*edge(self.box))


class Rectangular(View):
    """Plate carree, for the tropics and for regions."""

    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        """Use the degrees themselves as x and y.

        Parameters
        ----------
        lon, lat
            As for `View.project`.
        """
        return lon, lat


class EqualEarth(View):
    """Savric, Patterson and Jenny (2019). It is equal-area, so sums can be judged by eye."""

    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        """Project from a sphere of radius 1, with the middle of the box at x = 0.

        Parameters
        ----------
        lon, lat
            As for `View.project`.
        """
        curve = np.polynomial.Polynomial(
            [0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796]
        )
        theta = np.arcsin(np.sqrt(3) / 2 * np.sin(np.radians(lat)))
        east = np.radians(lon - self.box.west - 180)
        return 2 / np.sqrt(3) * east * np.cos(theta) / curve.deriv()(theta), curve(theta)


class Polar(View):
    """Lambert's equal-area view of a polar cap, with the box's middle at the bottom."""

    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        """Project from a sphere of radius 1, with the pole at the origin.

        Parameters
        ----------
        lon, lat
            As for `View.project`.
        """
        sign, east = np.sign(self.box.north), np.radians(lon - self.box.west - 180)
        radius = 2 * np.sin(np.radians(90 - sign * lat) / 2)
        return sign * radius * np.sin(east), -radius * np.cos(east)

    def outline(self) -> Points:
        """Return the circle of the box's edge nearer the equator."""
        rim = min(self.box.south, self.box.north, key=abs)
        return self.project(np.linspace(0, 360, 181), np.full(181, rim))


def edge(box: Box) -> Points:
    """Return longitudes and latitudes around a box, dense enough to curve with any projection.

    Parameters
    ----------
    box
        The region to trace, anticlockwise from its south-western corner.
    """
    along, up = box.west + np.linspace(0, box.width, 91), np.linspace(box.south, box.north, 91)
    lon = np.r_[along, np.full(91, along[-1]), along[::-1], np.full(91, along[0])]
    return lon, np.r_[np.full(91, up[0]), up, np.full(91, up[-1]), up[::-1]]


# The seam at 20E runs through Africa, so that no ocean basin is cut in two.
WORLD = EqualEarth(Box("world", -90, 90, 20, 380))
NORTH = Polar(Box("north", 15, 90, 20, 380))
SOUTH = Polar(Box("south", -90, -15, 20, 380))


def view_of(field: xr.DataArray, northern: bool = False) -> View:
    """Choose a view for a field: the globe, a polar cap, or the field's own region.

    Parameters
    ----------
    field
        A field with `lat` and `lon`, on a regular or curvilinear grid.
    northern
        Whether to show only the northern cap of a global field.
    """
    lat, lon = field.lat.values, np.unique(field.lon.values[np.isfinite(field.lon.values)] % 360)
    gaps = np.diff(lon, append=lon[0] + 360)
    south, north = float(np.nanmin(lat)), float(np.nanmax(lat))
    closed = gaps.max() < max(2 * np.median(gaps), 5)
    if closed and north > 70 and (northern or south >= 0):
        return NORTH
    if closed and south < -70 and north <= 0:
        return SOUTH
    if closed and north - south > 100:
        return WORLD
    # A region begins just east of the widest gap in its longitudes.
    west, width = lon[(gaps.argmax() + 1) % lon.size], 360 - gaps.max()
    return Rectangular(Box("region", south, max(north, south + 1), west, west + max(width, 1)))
