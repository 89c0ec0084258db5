"""The power spectrum of Nino3.4, and the red noise to judge it against."""

import numpy as np
import xarray as xr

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
    normalised = density / variance[:, None]
    for name, each in (("spectrum", density), ("normalised_spectrum", normalised)):
        variables[name] = each.mean(0)
        variables[f"{name}_spread"] = each.std(0, ddof=1) if len(each) > 1 else each[0] * np.nan
    result = xr.Dataset({name: ("frequency", values) for name, values in variables.items()})
    return result.assign(autocorrelation=r).assign_coords(frequency=frequency)


def _welch(series: np.ndarray, length: int) -> np.ndarray:
    """Return the density in K2 year, without the zero and Nyquist frequencies."""
    from scipy.signal import welch  # slow to import, so only a spectrum pays for it

    # A record shorter than a segment is padded with zeros, so the frequencies stay the same.
    return welch(series, 12, "hann", min(length, series.size), nfft=length)[1][1:-1]
