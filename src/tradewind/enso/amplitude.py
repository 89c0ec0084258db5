"""ENSO amplitude: the running standard deviation of Nino3.4 (Zhu et al. 2025)."""

from statistics import NormalDist

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.climate import windows
from tradewind.climate.calendars import month_numbers

CONFIDENCE = 0.9
"""The share of windows whose sampling interval should hold the climate's own amplitude."""


def amplitude(
    index: xr.DataArray, length: int = windows.LENGTH, label: str = "Nino3.4"
) -> xr.DataArray:
    r"""Compute the standard deviation of a monthly index in each window.

    Each window's own monthly climatology and linear trend are removed, so a window depends on no
    month outside it. Only complete calendar years count.

    Parameters
    ----------
    index
        A monthly SST index (time), in degC or K.
    length
        The years in a window.
    label
        The index's name, for the result's `long_name`.

    Returns
    -------
    xarray.DataArray
        The amplitude (year) in K. `year` is the last year of the window.

    Raises
    ------
    TradewindError
        If the record has fewer than `length` complete years, or skips a year.

    Notes
    -----
    With :math:`N` the index in year :math:`y` and calendar month :math:`m`, :math:`c_m` its
    climatology in a window of :math:`L` years and :math:`b` its trend per year,

    .. math:: A^2 = \frac{1}{12 L} \sum_{y,m} \left( N_{y,m} - c_m - b (y - \bar{y}) \right)^2

    For a steady ENSO, the amplitude still varies between windows by chance; `sampling_interval`
    estimates by how much.

    References
    ----------
    Zhu et al. (2025), Nature Communications, doi:10.1038/s41467-025-63157-z.

    Examples
    --------
    Four years that are each 1 K from their mean, without a trend:

    >>> time = xr.date_range("2001", periods=48, freq="MS")
    >>> index = xr.DataArray(np.repeat([28.0, 26, 26, 28], 12), {"time": time})
    >>> amplitude(index, length=4).sel(year=2004).item()
    1.0
    """
    labels, anomalies = _anomalies(index, length)
    attrs = {"long_name": f"standard deviation of detrended {label} anomalies", "units": "K"}
    return xr.DataArray(anomalies.std(axis=(1, 2)), {"year": labels}, name="amplitude", attrs=attrs)


def sampling_interval(index: xr.DataArray, length: int = windows.LENGTH) -> xr.Dataset:
    """Compute the range of true amplitudes that could have given each window's by chance.

    The true amplitude is that of many such windows of the same climate, as in a large ensemble.
    Like the amplitude, the interval depends on no month outside its window.

    Parameters
    ----------
    index
        A monthly SST index (time), in degC or K.
    length
        The years in a window.

    Returns
    -------
    `amplitude_lower` and `amplitude_upper` (year) in K, at `CONFIDENCE`.

    Notes
    -----
    For Gaussian anomalies, the variance of n months has

        dof = 2 n / sum(r(k)^2)

    degrees of freedom, where r is the sample autocorrelation at every lag k from 1 - n to n - 1.
    The 2 allows for the noise in r, which doubles the sum. The logarithm of the amplitude then has
    the variance 1 / (2 dof), and is too low by as much. Since dof is itself an estimate, the
    quantile is Student's with dof / 4, a choice that was made on CMIP6 models other than MIROC6.
    """
    labels, anomalies = _anomalies(index, length)
    dof = np.array([_degrees_of_freedom(window.T.ravel()) for window in anomalies])
    variance = 1 / (2 * dof)
    margin = _student_quantile((1 + CONFIDENCE) / 2, dof / 4) * np.sqrt(variance)
    sample = anomalies.std(axis=(1, 2))
    limits = {
        f"amplitude_{end}": (
            "year",
            sample * np.exp(variance + sign * margin),
            {"long_name": f"{end} end of the {CONFIDENCE:.0%} sampling interval", "units": "K"},
        )
        for end, sign in (("lower", -1), ("upper", 1))
    }
    return xr.Dataset(limits, {"year": labels})


def _student_quantile(probability: float, dof: np.ndarray) -> np.ndarray:
    """Use Fisher's expansion, since importing SciPy would take longer than the whole statistic."""
    z = NormalDist().inv_cdf(probability)
    return z + (z**3 + z) / (4 * dof) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * dof**2)


def _degrees_of_freedom(series: np.ndarray) -> float:
    # Padding to twice the length keeps the end of the series from wrapping round to its start.
    covariance = np.fft.irfft(np.abs(np.fft.rfft(series, 2 * series.size)) ** 2)
    return 2 * series.size / ((covariance / covariance[0]) ** 2).sum() if covariance[0] else np.inf


def _anomalies(index: xr.DataArray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's last year, and its detrended anomalies (window, month, year)."""
    year = month_numbers(index) // 12
    years, months = np.unique(year, return_counts=True)
    labels = windows.last_years(years[months == 12], length)
    table = index.values[np.isin(year, years[months == 12])].astype(float).reshape(-1, 12)
    # The shape is (window, calendar month, year), so the mean over years is the climatology.
    anomaly = sliding_window_view(table, length, axis=0)
    anomaly = anomaly - anomaly.mean(axis=-1, keepdims=True)
    time = np.arange(length) - (length - 1) / 2
    # One slope per window: the mean of the twelve calendar months' least-squares slopes.
    trend = (anomaly @ time).mean(axis=1) / (time @ time)
    return labels, anomaly - trend[:, None, None] * time
