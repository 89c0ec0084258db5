"""The errors of a record's mean and trend, judged from its other slow changes.

Years need not be independent, and an ocean also varies more slowly than any record shows. The
amplitudes of a record's slowest cosines are therefore extrapolated along a power law: the spectrum
of fractionally integrated noise (Hosking 1981), with the record's lag-one autocorrelation.
"""

import numpy as np
from scipy.fft import dct

_LONGEST_MEMORY = 0.45
"""The largest exponent d. At 0.5 the noise is no longer stationary."""


def lag_one(noise: np.ndarray) -> float:
    """Return the lag-one autocorrelation of residuals from a mean and a trend.

    Parameters
    ----------
    noise
        The residuals, with the years first. Further axes are pooled.
    """
    found = np.sum(noise[1:] * noise[:-1]) / max(np.sum(noise**2), np.finfo(float).tiny)
    # Removing a mean and a trend lowers the autocorrelation by about this much.
    return float(found + (2 + 4 * found) / len(noise))


def squared_errors(noise: np.ndarray, regressors: np.ndarray, memory: float) -> np.ndarray:
    r"""Return samples of the squared error of each fitted coefficient, as (regressor, sample).

    Parameters
    ----------
    noise
        The residuals of the fit, as (year, cell). The squares are summed over the cells.
    regressors
        From `regression.design`.
    memory
        The noise's lag-one autocorrelation. A negative one counts as 0.

    Returns
    -------
    numpy.ndarray
        In the squared units of each coefficient, with one sample for each slow cosine.

    Notes
    -----
    Each sample is the squared amplitude of one cosine, times the ratio of the coefficient's
    variance to that amplitude's in fractionally integrated noise. For a `memory` :math:`r`, that
    noise has the exponent :math:`d` and, at lag :math:`k`, the autocorrelation :math:`\rho_k`:

    .. math:: d = \min(r / (1 + r), 0.45), \quad \rho_k = \rho_{k-1} (k - 1 + d) / (k - d)

    Examples
    --------
    Without memory, each sample for the mean is a squared amplitude over the number of years.

    >>> wave = np.cos(2 * np.pi * (np.arange(10) + 0.5) / 10)  # its squares sum to 5
    >>> squared_errors(wave[:, None], np.ones((10, 1)), memory=0).round(6).tolist()
    [[0.5, 0.0, 0.0]]
    """
    years, fitted = regressors.shape
    count = min(max(round(0.6 * years ** (2 / 3)), 2), years - fitted)
    # The first cosine is left out, since it is nearly the trend.
    cosines = np.cos(np.pi * np.outer(np.arange(years) + 0.5, np.arange(count) + 2) / years)
    waves = np.linalg.qr(np.c_[regressors, cosines]).Q[:, fitted:].T

    d, lags = min(max(memory, 0) / (1 + max(memory, 0)), _LONGEST_MEMORY), np.arange(years)
    by_lag = np.r_[1, np.cumprod((lags[:-1] + d) / (lags[1:] - d))]
    covariance = by_lag[abs(lags - lags[:, None])]
    of_fit, of_waves = (
        np.sum(rows @ covariance * rows, 1) for rows in (np.linalg.pinv(regressors), waves)
    )
    return np.outer(of_fit, np.sum((waves @ noise) ** 2, 1) / of_waves)


def strength_changes(index: np.ndarray) -> np.ndarray:
    r"""Return the amplitudes of the cosines in the logarithm of an index's strength, slowest first.

    Each is scaled so that, without memory, its square estimates the variance of that logarithm
    times the number of years. The slowest ones also show a drift over decades.

    Parameters
    ----------
    index
        The detrended index of each year.

    Returns
    -------
    numpy.ndarray
        One dimensionless amplitude for each year but one.

    Notes
    -----
    They are the orthonormal cosine transform, without its constant, of

    .. math:: x_y^2 / (2 \overline{x^2})

    Examples
    --------
    An index that weakens from 3 K to 1 K changes mostly in the slowest cosine.

    >>> abs(strength_changes(np.array([3, -3, 1, -1]))).round(2).tolist()
    [0.74, 0.0, 0.31]
    """
    return dct(index.astype(float) ** 2 / (2 * np.mean(index**2)), norm="ortho")[1:]
