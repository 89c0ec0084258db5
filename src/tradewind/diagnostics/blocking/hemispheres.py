"""The two hemispheres, each with its own seasons and sectors."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from tradewind.climate.regions import Box, box_mean
from tradewind.diagnostics.blocking.days import Days, Season, UnsuitableRecordError
from tradewind.errors import TradewindError

BAND = (50, 80)
"""The degrees from the equator between which thresholds and mean frequencies are taken."""
_SEASONS = {"winter": "DJF", "spring": "MAM", "summer": "JJA", "autumn": "SON"}
_OPPOSITE = {"DJF": "JJA", "MAM": "SON", "JJA": "DJF", "SON": "MAM"}
_TROPICS = 30


@dataclass(frozen=True)
class Hemisphere:
    """The north or the south."""

    name: str
    sign: int
    """The sign of its latitudes."""
    sectors: tuple[Box, ...]

    @property
    def band(self) -> Box:
        """Its part of `BAND`, at all longitudes."""
        south, north = sorted(self.sign * lat for lat in BAND)
        return Box(self.name, south, north, 0, 360)

    def season(self, name: str) -> Season:
        """Return the months that a season has in this hemisphere.

        Parameters
        ----------
        name
            "winter", "spring", "summer" or "autumn", or initials of months, such as "DJF", which
            mean the same in both hemispheres.
        """
        if months := _SEASONS.get(name.strip().lower()):
            return Season.named(months if self.sign > 0 else _OPPOSITE[months])
        try:
            return Season.named(name)
        except TradewindError as error:
            raise TradewindError(f"{error} Or name one of {', '.join(_SEASONS)}.") from None


NORTH = Hemisphere(
    "north",
    1,
    (Box("Pacific", _TROPICS, 90, 120, 240), Box("Euro-Atlantic", _TROPICS, 90, 300, 60)),
)
# The southern sectors are the oceans, parted at Tasmania, Cape Horn and Cape Agulhas.
SOUTH = Hemisphere(
    "south",
    -1,
    (
        Box("South Pacific", -90, -_TROPICS, 150, 290),
        Box("South Atlantic", -90, -_TROPICS, 290, 20),
        Box("South Indian", -90, -_TROPICS, 20, 150),
    ),
)
HEMISPHERES = {hemisphere.name: hemisphere for hemisphere in (NORTH, SOUTH)}


def hemispheres_of(lat: np.ndarray) -> dict[Hemisphere, slice]:
    """Share the rows of a grid among the hemispheres that it holds, the north first.

    The equator belongs to the north. A field that ends within the tropics of one hemisphere belongs
    wholly to the other.

    Parameters
    ----------
    lat
        The grid's latitudes in degrees north, ascending.
    """
    if lat[0] < -_TROPICS and lat[-1] > _TROPICS:
        equator = int(np.searchsorted(lat, 0))
        return {NORTH: slice(equator, None), SOUTH: slice(equator)}
    return {NORTH if lat[0] + lat[-1] >= 0 else SOUTH: slice(None)}


def counted_days(days: Days, season: str | None) -> np.ndarray:
    """Return a mask, by (hemisphere, time), of the days that lie in a complete season.

    Parameters
    ----------
    days
        The record. Only its dates and latitudes are used.
    season
        As for `Hemisphere.season`, or None for all days.

    Raises
    ------
    UnsuitableRecordError
        If no hemisphere has a complete season.
    """
    hemispheres = hemispheres_of(days.grid.lat)
    if season is None:
        return np.ones((len(hemispheres), days.time.size), bool)
    seasons = [hemisphere.season(season) for hemisphere in hemispheres]
    if not (counted := np.array([months.complete(days) for months in seasons])).any():
        names = " or ".join(dict.fromkeys(months.name for months in seasons))
        raise UnsuitableRecordError(
            f"the record holds no complete {names} season. Give a longer record, or use all days."
        )
    return counted


def hemisphere_index(lat: np.ndarray, count: int) -> np.ndarray:
    """Return the position in `hemispheres_of` of the hemisphere to which each latitude belongs.

    Parameters
    ----------
    lat
        In degrees north.
    count
        The number of hemispheres that the grid holds.
    """
    return (lat < 0) * (count - 1)


def area_means(frequency: xr.DataArray) -> xr.Dataset:
    """Return `hemisphere_frequency` and `sector_frequency`, the area means from 50 to 80 degrees.

    A mean is missing where the map's cells or values do not cover the region.

    Parameters
    ----------
    frequency
        One map, by (lat, lon).
    """

    def mean(box: Box) -> float:
        try:
            return float(box_mean(frequency, box))
        except TradewindError:
            return np.nan

    bands = {each: each.band for each in hemispheres_of(frequency.lat.values)}
    sectors = [
        replace(box, south=band.south, north=band.north)
        for each, band in bands.items()
        for box in each.sectors
    ]
    result = xr.Dataset()
    for axis, boxes in (("hemisphere", [*bands.values()]), ("sector", sectors)):
        labels = {axis: [box.name for box in boxes]}
        result[f"{axis}_frequency"] = xr.DataArray([*map(mean, boxes)], labels)
    return result
