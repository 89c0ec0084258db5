"""The Bjerknes stability index, as in equation 1 of Zhu et al. (2025)."""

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
"""The efficiency with which upwelling mixes water into the mixed layer: the paper's gamma."""
_HEAT_CAPACITY = 1025 * 3994  # J m-3 K-1
_YEAR = 365.25 * 86400
_COVERAGE = 0.75
"""The share of a box that must hold data. It is low because the western box holds islands."""


def bjerknes_terms(ocean: xr.Dataset) -> xr.DataArray:
    """Compute the six contributions to ENSO's growth rate, whose sum is the Bjerknes index.

    Parameters
    ----------
    ocean
        The result of `upper_ocean`, for all the fields.

    Returns
    -------
    The terms (term) in yr-1: dynamic (DD) and thermodynamic (TD) damping; the zonal (ZA),
    meridional (MA) and vertical (VA) advective feedbacks; and the thermocline feedback (TH).
    Damping is negative.

    Raises
    ------
    TradewindError
        If the record is shorter than `FEWEST_YEARS`, or covers too little of a box.

    Notes
    -----
    The terms come from a heat budget of the mixed layer in the Nino3 box. Every response in it is a
    least-squares slope between monthly anomalies, so the index is linear and ignores lags. In the
    meridional feedback, both the current and the gradient are antisymmetric means: half of the
    difference between north and south of the equator.
    """
    mean = ocean.mean("time", skipna=False)
    north, y = np.sign(ocean.lat), ocean.lat * METRES_PER_DEGREE
    length, width = (METRES_PER_DEGREE * d for d in (NINO3.width, NINO3.north - NINO3.south))
    sst = _anomaly(ocean.temperature, NINO3)
    remote, local = (_anomaly(ocean.stress, box) for box in (WINDS, NINO3))
    # The response of the remote and the local wind stress to SST: the paper's mu_a and mu_a*.
    winds = np.array([_slopes(remote, sst)[0], _slopes(local, sst)[0]])

    def wind_response(current: xr.DataArray) -> float:
        return float(winds @ _slopes(_anomaly(current, NINO3), remote, local))

    def nino3_mean(field: xr.DataArray) -> float:
        return float(_mean(field, NINO3))

    # Only upward flow brings subsurface water into the mixed layer.
    upwelling = ENTRAINMENT * nino3_mean(mean.w.clip(0)) / MIXED_LAYER
    # The response of subsurface temperature to the thermocline's depth: the paper's a_h.
    deepening = _slopes(_anomaly(ocean.subsurface, NINO3), _anomaly(ocean.thermocline, EAST))[0]
    eastward = mean.temperature.differentiate("lon") / np.cos(np.radians(ocean.lat))
    northward = mean.temperature.differentiate("lat")
    downward = (mean.subsurface - mean.temperature) / (SUBSURFACE - MIXED_LAYER / 2)
    flushing = nino3_mean(mean.u) / length + nino3_mean(-2 * y * mean.v) / width**2
    heating = _slopes(_anomaly(ocean.heating, NINO3), sst)[0]
    terms = {
        "DD": -(flushing + upwelling),
        "TD": heating / (_HEAT_CAPACITY * MIXED_LAYER),
        "ZA": wind_response(ocean.u) * nino3_mean(-eastward) / METRES_PER_DEGREE,
        "MA": wind_response(ocean.v * north) * nino3_mean(-northward * north) / METRES_PER_DEGREE,
        "VA": wind_response(ocean.w) * nino3_mean(downward * (mean.w > 0)),
        "TH": winds[0] * _slopes(_tilt(ocean.thermocline), remote)[0] * deepening * upwelling,
    }
    return xr.DataArray(_YEAR * np.array(list(terms.values())), {"term": list(terms)})


def coupling(ocean: xr.Dataset) -> xr.Dataset:
    """Measure how strongly the thermocline tilts in response to the wind.

    Parameters
    ----------
    ocean
        The result of `upper_ocean`, for temperature and stress at least.

    Returns
    -------
    `coupling` in m Pa-1, the slope of eastern minus western thermocline depth on the central wind
    stress, and the mean mixed-layer `temperature` (box) in degC.

    Notes
    -----
    The thermocline is the depth of the maximum gradient, since in a warmer ocean a fixed isotherm
    sinks below it. Both series are detrended, or a scenario's trends would pass for a response.
    """
    tilt, stress = map(_detrended, (_tilt(ocean.steepest), _anomaly(ocean.stress, WINDS)))
    temperatures = [float(_mean(ocean.temperature, box).mean()) for box in BOXES]
    return xr.Dataset(
        {"coupling": _slopes(tilt, stress)[0], "temperature": ("box", temperatures)},
        {"box": [box.name for box in BOXES]},
    )


def _tilt(depth: xr.DataArray) -> np.ndarray:
    return _anomaly(depth, EAST) - _anomaly(depth, WEST)


def _mean(field: xr.DataArray, box: Box) -> xr.DataArray:
    """Average over a box's cells that always hold data, so that a changing mask adds no anomaly."""
    inside = field.sel(lat=slice(box.south, box.north), lon=slice(box.west, box.east))
    known = inside.notnull().all(set(inside.dims) - {"lat", "lon"})
    if (share := float(known.mean())) < _COVERAGE:
        raise TradewindError(
            f"the ocean fields cover only {share:.0%} of the {box.name} region. "
            "Give them for 10S-10N, 115E-75W, down to below the thermocline."
        )
    return inside.weighted(known * np.cos(np.radians(inside.lat))).mean(("lat", "lon"))


def _anomaly(field: xr.DataArray, box: Box) -> np.ndarray:
    """Return the monthly anomalies of a box's mean."""
    if field.time.size < 12 * FEWEST_YEARS:
        raise TradewindError(
            f"{field.time.size} months are too few for regressions on ENSO. "
            f"Give {FEWEST_YEARS} years or more."
        )
    series = _mean(field, box)
    return series.values - climatology(series)[month_numbers(series) % 12]


def _detrended(anomaly: np.ndarray) -> np.ndarray:
    """Remove a trend from monthly anomalies, whose climatology has made a staircase of it."""
    year = np.arange(anomaly.size) // 12
    return anomaly - np.polynomial.Polynomial.fit(year, anomaly, 1)(year)


def _slopes(response: np.ndarray, *predictors: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack(predictors), response)[0]
