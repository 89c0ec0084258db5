"""The power spectrum of an SST index such as Nino3.4, and the red noise to judge it against."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import climatology, month_numbers

QUIET = 0.01
"""An index with a smaller standard deviation than this, in K, has no ENSO, as in a control run."""


def anomalies(nino34: xr.DataArray) -> np.ndarray:
    """Return a monthly index minus its climatology and linear trend.

    Parameters
    ----------
    nino34
        One member's monthly values along `time`.
    """
    months = month_numbers(nino34)
    values = nino34.values - climatology(nino34)[months % 12]
    return values - np.polynomial.Polynomial.fit(months, values, 1)(months)


def spectrum(indices: list[xr.DataArray], years: int) -> xr.Dataset:
    r"""Return the mean and standard deviation over members of Welch's spectrum of Nino3.4.

    Parameters
    ----------
    indices
        Each member's monthly Nino3.4 in K or degC. Its climatology and trend are removed.
    years
        The length of the segments, which have a Hann window and overlap by half. A shorter record
        is one segment.

    Returns
    -------
    xarray.Dataset
        `spectrum`, `spectrum_spread` and `red_noise` in K2 year, by `frequency` in cycles a year,
        and `autocorrelation`. Each `normalised_` variable is the density per unit variance, and is
        missing for a run without ENSO. The spread is missing for one member.

    Notes
    -----
    The red noise has the members' mean variance and mean lag-1 autocorrelation :math:`r`. At
    :math:`f` cycles a year, its one-sided density per unit variance is

    .. math:: \frac{1 - r^2}{6 (1 + r^2 - 2 r \cos(2 \pi f / 12))}

    Examples
    --------
    >>> time = xr.date_range("1980", periods=480, freq="MS")
    >>> every_four_years = xr.DataArray(np.cos(2 * np.pi * np.arange(480) / 48), {"time": time})
    >>> round(float(spectrum([every_four_years], 20).spectrum.idxmax()), 6)
    0.25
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
