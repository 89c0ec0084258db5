"""Radiative forcing through history and the scenarios, and the warming that follows it."""

from typing import Literal

import numpy as np
from scipy.signal import lfilter

Scenario = Literal["ssp126", "ssp245", "ssp370", "ssp585"]

FIRST_YEAR = 1850
LAST_HISTORICAL_YEAR = 2014

# The forcing in W m-2, by year. The scenarios diverge in 2025.
_HISTORY = {1850: 0.0, 1900: 0.25, 1945: 0.8, 1970: 1.1, 2000: 2.1, 2025: 3.2}
_FUTURES = {
    "ssp126": {2045: 3.5, 2100: 2.6},
    "ssp245": {2060: 4.2, 2100: 4.5},
    "ssp370": {2060: 5.0, 2100: 7.0},
    "ssp585": {2060: 5.6, 2100: 8.5, 2160: 11.0, 2250: 12.0},
}
# The peak forcing of each volcanic eruption in W m-2, by date.
_ERUPTIONS = {1883.6: -2.0, 1912.4: -1.0, 1963.2: -1.2, 1991.5: -2.0}


def forcing(scenario: str, months: int) -> np.ndarray:
    """Return the monthly radiative forcing in W m-2, from January 1850.

    Parameters
    ----------
    scenario
        The scenario that follows the history. Its last value is held after its last year.
    months
        The length of the series.
    """
    year = FIRST_YEAR + (np.arange(months) + 0.5) / 12
    knots = _HISTORY | _FUTURES[scenario]
    total = np.interp(year, list(knots), list(knots.values()))
    for date, peak in _ERUPTIONS.items():
        # An eruption's forcing peaks after 0.6 years and then decays.
        age = np.clip(year - date, 0, None) / 0.6
        total += peak * age * np.exp(1 - age)
    return total


def warming(forcing: np.ndarray) -> np.ndarray:
    """Return the forced global warming in K, as the sum of a 4-year and a 150-year response.

    Parameters
    ----------
    forcing
        The monthly radiative forcing in W m-2, starting from equilibrium.
    """
    total = np.zeros_like(forcing)
    for kelvin_per_watt, years in ((0.4, 4), (0.3, 150)):
        rate = 1 / (12 * years)
        total += kelvin_per_watt * lfilter([rate], [1, rate - 1], forcing)
    return total
