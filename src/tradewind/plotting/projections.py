"""Three map projections, each with the part of the globe that it shows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import xarray as xr

from tradewind.climate.regions import Box

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class View(ABC):
    box: Box

    @abstractmethod
    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        """Page coordinates, for longitudes that run on eastward from the box's western edge."""

    def unwrap(self, lon: np.ndarray) -> np.ndarray:
        """Longitudes within half a turn of the box's middle."""
        start = self.box.west + self.box.width / 2 - 180
        return (lon - start) % 360 + start

    def outline(self) -> Points:
        return self.project(*edge(self.box))


class Rectangular(View):
    """Plate carree, for the tropics and for regions."""

    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        return lon, lat


class EqualEarth(View):
    """Savric, Patterson and Jenny (2019). It keeps areas, so a sum over the map can be judged."""

    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        curve = np.polynomial.Polynomial(
            [0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796]
        )
        theta = np.arcsin(np.sqrt(3) / 2 * np.sin(np.radians(lat)))
        east = np.radians(lon - self.box.west - 180)
        return 2 / np.sqrt(3) * east * np.cos(theta) / curve.deriv()(theta), curve(theta)


class Polar(View):
    """Lambert's equal-area view of a northern cap, with the box's middle at the bottom."""

    def project(self, lon: np.ndarray, lat: np.ndarray) -> Points:
        radius, east = 2 * np.sin(np.radians(90 - lat) / 2), np.radians(lon - self.box.west - 180)
        return radius * np.sin(east), -radius * np.cos(east)

    def outline(self) -> Points:
        return self.project(np.linspace(0, 360, 181), np.full(181, self.box.south))


def edge(box: Box) -> Points:
    """Longitudes and latitudes around a box, close enough to bend with any projection."""
    along, up = box.west + np.linspace(0, box.width, 91), np.linspace(box.south, box.north, 91)
    lon = np.r_[along, np.full(91, along[-1]), along[::-1], np.full(91, along[0])]
    return lon, np.r_[np.full(91, up[0]), up, np.full(91, up[-1]), up[::-1]]


WORLD = EqualEarth(Box("world", -90, 90, 20, 380))
NORTH = Polar(Box("north", 15, 90, 20, 380))


def view_of(field: xr.DataArray, northern: bool = False) -> View:
    """The whole globe or, if `northern`, its cap; but only its own region for a regional field."""
    lat, lon = field.lat.values, np.unique(field.lon.values[np.isfinite(field.lon.values)] % 360)
    gaps = np.diff(lon, append=lon[0] + 360)
    south, north = float(np.nanmin(lat)), float(np.nanmax(lat))
    closed = gaps.max() < max(2 * np.median(gaps), 5)
    if closed and north > 70 and (northern or south >= 0):
        return NORTH
    if closed and north - south > 100:
        return WORLD
    west, width = lon[(gaps.argmax() + 1) % lon.size], 360 - gaps.max()
    return Rectangular(Box("region", south, max(north, south + 1), west, west + max(width, 1)))
