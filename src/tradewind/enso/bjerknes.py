"""The Bjerknes stability index, as equation 1 of Zhu et al. (2025) writes it."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import climatology, month_numbers
from tradewind.climate.regions import Box
from tradewind.enso.boxes import BOXES
from tradewind.enso.upper_ocean import METRES_PER_DEGREE, MIXED_LAYER, SUBSURFACE
from tradewind.errors import TradewindError

NINO3 = Box("Nino3", -5, 5, 210, 270)
WINDS = Box("central equatorial", -5, 5, 150, 230)
EAST = Box("eastern equatorial", -5, 5, 205, 280)
WEST = Box("western equatorial", -5, 5, 120, 205)

FEWEST_YEARS = 5
ENTRAINMENT = 0.75
_HEAT_CAPACITY = 1025 * 3994  # J m-3 K-1
_YEAR = 365.25 * 86400
_COVERAGE = 0.75
"""Less than for other boxes, because the western one holds islands and shelves."""


def bjerknes_terms(ocean: xr.Dataset) -> xr.DataArray:
    """The six contributions to ENSO's growth rate in yr-1, along `term`, from `upper_ocean`.

    Damping is negative, so the index is their sum. In the meridional feedback both the current and
    the gradient are antisymmetric means: north of the equator less south of it, halved.
    """
    mean = ocean.mean("time", skipna=False)
    north, y = np.sign(ocean.lat), ocean.lat * METRES_PER_DEGREE
    length, breadth = (METRES_PER_DEGREE * d for d in (NINO3.width, NINO3.north - NINO3.south))
    sst = _anomaly(ocean.temperature, NINO3)
    remote, local = (_anomaly(ocean.stress, box) for box in (WINDS, NINO3))
    winds = np.array([_slopes(remote, sst)[0], _slopes(local, sst)[0]])

    def driven(current: xr.DataArray) -> float:
        return float(winds @ _slopes(_anomaly(current, NINO3), remote, local))

    def steady(field: xr.DataArray) -> float:
        return float(_mean(field, NINO3))

    upwelling = ENTRAINMENT * steady(mean.w.clip(0)) / MIXED_LAYER
    deepening = _slopes(_anomaly(ocean.subsurface, NINO3), _anomaly(ocean.thermocline, EAST))[0]
    eastward = mean.temperature.differentiate("lon") / np.cos(np.radians(ocean.lat))
    northward = mean.temperature.differentiate("lat")
    downward = (mean.subsurface - mean.temperature) / (SUBSURFACE - MIXED_LAYER / 2)
    flushing = steady(mean.u) / length + steady(-2 * y * mean.v) / breadth**2
    heating = _slopes(_anomaly(ocean.heating, NINO3), sst)[0]
    terms = {
        "DD": -(flushing + upwelling),
        "TD": heating / (_HEAT_CAPACITY * MIXED_LAYER),
        "ZA": driven(ocean.u) * steady(-eastward) / METRES_PER_DEGREE,
        "MA": driven(ocean.v * north) * steady(-northward * north) / METRES_PER_DEGREE,
        "VA": driven(ocean.w) * steady(downward * (mean.w > 0)),
        "TH": winds[0] * _tilt(ocean) * deepening * upwelling,
    }
    return xr.DataArray(_YEAR * np.array(list(terms.values())), {"term": list(terms)})


def coupling(ocean: xr.Dataset) -> xr.Dataset:
    """The thermocline's tilt for a unit of wind stress, and the two boxes' mean temperature."""
    warmth = [float(_mean(ocean.temperature, box).mean()) for box in BOXES]
    return xr.Dataset(
        {"coupling": _tilt(ocean), "temperature": ("box", warmth)},
        {"box": [box.name for box in BOXES]},
    )


def _tilt(ocean: xr.Dataset) -> float:
    slope = _anomaly(ocean.thermocline, EAST) - _anomaly(ocean.thermocline, WEST)
    return float(_slopes(slope, _anomaly(ocean.stress, WINDS))[0])


def _mean(field: xr.DataArray, box: Box) -> xr.DataArray:
    """Over the cells that always hold data, so that a changing coast makes no anomaly."""
    inside = field.sel(lat=slice(box.south, box.north), lon=slice(box.west, box.east))
    known = inside.notnull().all(set(inside.dims) - {"lat", "lon"})
    if (share := float(known.mean())) < _COVERAGE:
        raise TradewindError(
            f"the ocean fields cover only {share:.0%} of the {box.name} region. "
            "Give them for 10S-10N, 115E-75W, down to below the thermocline."
        )
    return inside.weighted(known * np.cos(np.radians(inside.lat))).mean(("lat", "lon"))


def _anomaly(field: xr.DataArray, box: Box) -> np.ndarray:
    if field.time.size < 12 * FEWEST_YEARS:
        raise TradewindError(
            f"{field.time.size} months are too few for regressions on ENSO. "
            f"Give {FEWEST_YEARS} years or more."
        )
    series = _mean(field, box)
    return series.values - climatology(series)[month_numbers(series) % 12]


def _slopes(response: np.ndarray, *predictors: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack(predictors), response)[0]
