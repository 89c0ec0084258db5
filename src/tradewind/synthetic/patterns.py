"""The fixed spatial patterns of the world, as functions of position.

Every temperature anomaly is a sum of these modes. A box mean or a radiative response is therefore
a weighted sum of the modes' coefficients, and needs no field.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pydantic import Field, model_validator

from tradewind.settings import Settings
from tradewind.synthetic.axes import Grid, centred

UNIFORM, POLAR, ENSO, CENTRAL, EASTERN = range(5)
REGIONAL_COUNT = 64
REGIONAL = slice(5, 5 + REGIONAL_COUNT)
MODE_COUNT = REGIONAL.stop

# West and east edges of the boxes between 5S and 5N.
_BOXES = {"nino34": (190, 240), "central": (160, 220), "eastern": (240, 265)}
# Latitude, longitude, radius and local feedback (W m-2 K-1) of each centre of the Green's function.
_RADIATIVE_CENTRES = (
    (0, 135, 20, -15.0),
    (-5, 75, 16, -4.0),
    (15, 305, 15, -4.0),
    (-22, 270, 16, 7.0),
    (25, 230, 15, 6.0),
    (-20, 0, 15, 3.0),
)
_BACKGROUND_FEEDBACK = -1.05
RADIATIVE_COUNT = 1 + len(_RADIATIVE_CENTRES)


class Patch(Settings):
    """A regional warming that grows linearly between two years and then stays constant."""

    lat: float = Field(ge=-90, le=90)
    lon: float
    warming: float
    """The final temperature change at the centre, in K."""
    first_year: int
    last_year: int
    radius: float = Field(15.0, ge=5)
    """The Gaussian's standard deviation, in degrees."""

    @model_validator(mode="after")
    def _ordered(self) -> "Patch":
        if self.last_year < self.first_year:
            raise ValueError("a patch's `last_year` must not be before its `first_year`")
        return self


Patches = tuple[Patch, ...]


def blob(grid: Grid, lat: float, lon: float, radius: float) -> np.ndarray:
    """Return a Gaussian on the sphere, with a value of 1 at its centre.

    Parameters
    ----------
    grid
        The cells to evaluate it on.
    lat, lon
        The centre, in degrees.
    radius
        The standard deviation, in degrees.
    """
    here, there = np.radians(grid.lat), np.radians(lat)
    across = np.cos(here) * np.cos(there) * np.cos(np.radians(grid.lon - lon))
    return np.exp((np.sin(here) * np.sin(there) + across - 1) / np.radians(radius) ** 2)


def scattered_blobs(grid: Grid, count: int, radius: float) -> np.ndarray:
    """Return Gaussians that are spread evenly over the sphere, stacked on the first axis.

    Parameters
    ----------
    grid
        The cells to evaluate them on.
    count
        The number of Gaussians.
    radius
        The standard deviation of each, in degrees.
    """
    # A Fibonacci lattice: equal areas in latitude, and the golden angle in longitude.
    index = np.arange(count)
    lats = np.degrees(np.arcsin((2 * index + 1) / count - 1))
    lons = index * 180 * (3 - np.sqrt(5))
    return np.stack([blob(grid, lat, lon, radius) for lat, lon in zip(lats, lons, strict=True)])


def equatorial(grid: Grid, lon: float, reach: float, width: float = 11) -> np.ndarray:
    """Return a flat-topped pattern on the equator, with a value of 1 at its centre.

    Parameters
    ----------
    grid
        The cells to evaluate it on.
    lon
        The longitude of the centre, in degrees east.
    reach, width
        The distances in longitude and in latitude at which it falls to 1/e, in degrees.
    """
    east = (grid.lon - lon + 180) % 360 - 180
    return np.exp(-((east / reach) ** 4) - (grid.lat / width) ** 4)


def _enso(grid: Grid) -> np.ndarray:
    horseshoe = blob(grid, 32, 190, 12) + blob(grid, -28, 205, 12) + blob(grid, 0, 135, 12)
    tropics = np.exp(-((grid.lat / 25) ** 2))
    return equatorial(grid, 230, 55) - 0.25 * horseshoe + 0.1 * tropics


def modes(grid: Grid, patches: Patches = ()) -> np.ndarray:
    """Return the temperature modes, stacked on the first axis.

    The ENSO mode has a Nino3.4 mean of 1. The regional modes fade out over the equatorial Pacific.

    Parameters
    ----------
    grid
        The cells to evaluate them on.
    patches
        Each adds one mode after the first `MODE_COUNT`.
    """
    fine = centred(1)
    named = [
        np.ones_like(grid.lat),
        np.sin(np.radians(grid.lat)) ** 2 * (1 + grid.lat / 180) - 1 / 3,
        _enso(grid) / np.sum(_enso(fine) * _box(fine, "nino34")),
        equatorial(grid, 190, 36),
        equatorial(grid, 254, 22),
    ]
    regional = scattered_blobs(grid, REGIONAL_COUNT, 13) * (1 - equatorial(grid, 218, 70))
    local = [blob(grid, patch.lat, patch.lon, patch.radius) for patch in patches]
    return np.stack([*named, *regional, *local])


def radiative_parts(grid: Grid) -> np.ndarray:
    """Return the parts of the Green's function, in W m-2 K-1 per cell, on the first axis.

    The first is a uniform background feedback, and each of the others is a regional centre.

    Parameters
    ----------
    grid
        An evenly spaced global grid.
    """
    centres = [gain * blob(grid, lat, lon, radius) for lat, lon, radius, gain in _RADIATIVE_CENTRES]
    return np.stack([np.full_like(grid.lat, _BACKGROUND_FEEDBACK), *centres]) * grid.area


@dataclass(frozen=True)
class Projections:
    """The contribution of one unit of each mode to the world's indices.

    Parameters
    ----------
    means
        The contributions (mode,) to the `global` mean and to the means of the boxes `nino34`,
        `central` and `eastern`.
    response
        The contributions (part, mode) to the radiative response, for each part of the Green's
        function, in W m-2.
    """

    means: dict[str, np.ndarray]
    response: np.ndarray


@lru_cache(maxsize=8)
def projections(patches: Patches) -> Projections:
    """Integrate the modes on a 1-degree grid. The result is cached.

    Parameters
    ----------
    patches
        The patches whose modes follow the standard ones.
    """
    fine = centred(1)
    maps = modes(fine, patches)
    weights = {"global": fine.area} | {name: _box(fine, name) for name in _BOXES}
    return Projections(
        {name: np.einsum("myx,yx->m", maps, weight) for name, weight in weights.items()},
        np.einsum("pyx,myx->pm", radiative_parts(fine), maps),
    )


def _box(grid: Grid, name: str) -> np.ndarray:
    west, east = _BOXES[name]
    weights = grid.area * (np.abs(grid.lat) < 5) * (grid.lon > west) * (grid.lon < east)
    return weights / weights.sum()
