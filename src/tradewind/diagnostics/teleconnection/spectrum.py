"""The power spectrum of Nino3.4, and the red noise to judge it against."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate.calendars import climatology, month_numbers

QUIET = 0.01
"""The standard deviation in K under which an index has no ENSO, as in a control run."""


def anomalies(nino34: xr.DataArray) -> np.ndarray:
    """A monthly index less its climatology and linear trend."""
    months = month_numbers(nino34)
    values = nino34.values - climatology(nino34)[months % 12]
    return values - np.polynomial.Polynomial.fit(months, values, 1)(months)


def spectrum(indices: list[xr.DataArray], years: int) -> xr.Dataset:
    """Welch's spectrum of each member's monthly index: their mean and standard deviation.

    Segments of `years` have a Hann window and overlap by half; a shorter record is one segment.
    Each `normalised_` variable is the density per unit variance, and is missing without ENSO.
    Red noise has the members' mean variance and lag-1 `autocorrelation`.
    """
    frequency = np.fft.rfftfreq(12 * years, 1 / 12)[1:-1]
    series = [anomalies(index) for index in indices]
    variance = np.array([s.var() if s.std() > QUIET else np.nan for s in series])
    r = np.mean([s[1:] @ s[:-1] / s.size for s in series] / variance)
    red = (1 - r**2) / (1 + r**2 - 2 * r * np.cos(2 * np.pi * frequency / 12)) / 6
    density = np.stack([_welch(s, 12 * years) for s in series])
    variables = {"red_noise": red * variance.mean(), "normalised_red_noise": red}
    for name, each in {
        "spectrum": density,
        "normalised_spectrum": density / variance[:, None],
    }.items():
        variables[name] = each.mean(0)
        variables[f"{name}_spread"] = each.std(0, ddof=1) if len(each) > 1 else each[0] * np.nan
    result = xr.Dataset({name: ("frequency", values) for name, values in variables.items()})
    return result.assign(autocorrelation=r).assign_coords(frequency=frequency)


def _welch(series: np.ndarray, length: int) -> np.ndarray:
    """In K2 year. Importing scipy.signal would take longer than the command's other work."""
    size = min(length, series.size)
    segments = sliding_window_view(series, size)[:: size - size // 2]
    window = np.hanning(size + 1)[:-1]
    power = abs(np.fft.rfft((segments - segments.mean(1, keepdims=True)) * window, length)) ** 2
    return power.mean(0)[1:-1] / (6 * window @ window)
