"""The feedback of a temperature record in running windows, and its mean over several records.

The feedback is the least-squares slope of the global radiative response R on global temperature T,
cov(R, T) / var(T), in W m-2 K-1. A window is labelled by its last year. The method is that of Van
Loon et al., arXiv:2603.12515.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import season_means
from tradewind.climate.windows import LENGTH
from tradewind.errors import TradewindError
from tradewind.feedback.anomalies import OBSERVED
from tradewind.feedback.records import Record

if TYPE_CHECKING:
    from tradewind.feedback.network import ResponseEnsemble

UNITS = "W m-2 K-1"
"""The units of a feedback."""

Learner = Callable[[np.ndarray], np.ndarray]
"""A function from anomaly maps (sample, lat, lon) in K to responses (seed, sample) in W m-2."""


def usable_windows(observed: xr.DataArray, length: int = LENGTH) -> np.ndarray:
    """Return the last year of each window in which every year is well enough observed.

    Parameters
    ----------
    observed
        The observed fraction of the globe (year), which must reach `OBSERVED`.
    length
        The years in a window.

    Raises
    ------
    TradewindError
        If there is no such window.
    """
    poor = windows.running_mean((observed < OBSERVED).astype(float), length)
    if (poor > 0).all():
        raise TradewindError(
            f"no {length} years in a row have {OBSERVED:.0%} of the globe observed, or of the "
            "ocean for the SST monitor. Use a global product whose gaps are filled. A record of "
            "SST needs a release with the setting `feedback.sst`."
        )
    return poor.year.values[poor.values == 0]


def usable(anomalies: xr.Dataset, length: int = LENGTH) -> xr.Dataset:
    """Trim a record to the years from the start of its first usable window to the end of its last.

    Parameters
    ----------
    anomalies
        A record from `anomaly_maps`. Poorly observed years between usable windows are kept.
    length
        The years in a window.
    """
    ends = usable_windows(anomalies.observed, length)
    return anomalies.sel(year=slice(ends[0] - length + 1, ends[-1]))


def respond(learner: Learner, maps: xr.DataArray) -> xr.DataArray:
    """Return each seed's radiative response (..., seed) in W m-2.

    Parameters
    ----------
    learner
        Predicts the response.
    maps
        Temperature anomalies (..., lat, lon) in K.
    """
    shape = maps.shape[:-2]
    values = learner(maps.values.reshape(-1, *maps.shape[-2:])).T.astype(float)
    coords = {dim: maps[dim] for dim in maps.dims[:-2] if dim in maps.coords}
    return xr.DataArray(values.reshape(*shape, -1), coords, (*maps.dims[:-2], "seed"))


def slopes(response: xr.DataArray, temperature: xr.DataArray, length: int = LENGTH) -> xr.DataArray:
    r"""Regress a response on global temperature in each window, separately for each member.

    Parameters
    ----------
    response
        Annual values with a `year` dimension and any others.
    temperature
        The global temperature anomaly in K, (year) or (member, year).
    length
        The years in a window.

    Returns
    -------
    xr.DataArray
        The slope in the response's units per K. `year` is the last year of each window.

    Notes
    -----
    For the radiative response :math:`R` this is the feedback. Bars are means over the window.

    .. math:: \lambda = \frac{\sum_y (R_y - \bar{R}) (T_y - \bar{T})}{\sum_y (T_y - \bar{T})^2}

    References
    ----------
    Van Loon et al., Recent Weakening of the Global Radiative Feedback, arXiv:2603.12515.

    Examples
    --------
    >>> temperature = xr.DataArray([0, 0.5, 1, 1.5], {"year": [2001, 2002, 2003, 2004]})
    >>> slopes(1 - 2 * temperature, temperature, length=3).round(6).to_series().to_dict()
    {2003: -2.0, 2004: -2.0}
    """
    if "member" not in temperature.dims:
        return windows.running_slope(response, temperature, length)
    # `running_slope` takes a single series as its predictor, and each member has its own.
    each = range(temperature.member.size)
    return xr.concat(
        [slopes(response[{"member": m}], temperature[{"member": m}], length) for m in each],
        "member",
    )


def leverage(temperature: xr.DataArray, length: int = LENGTH) -> xr.DataArray:
    r"""Return the standard error of each window's slope for white noise of unit variance, in K-1.

    Parameters
    ----------
    temperature
        The global temperature anomaly T (year) in K.
    length
        The years in a window.

    Returns
    -------
    xarray.DataArray
        The leverage (year) in K-1. A wider range of temperature makes it smaller.

    Notes
    -----
    .. math:: h = \left( \sum_y (T_y - \bar{T})^2 \right)^{-1/2}

    Examples
    --------
    >>> temperature = xr.DataArray([-1.0, -1, 1, 1], {"year": [2001, 2002, 2003, 2004]})
    >>> leverage(temperature, length=4).item()
    0.5
    """
    return (length * _variance(temperature, length)) ** -0.5


def _variance(temperature: xr.DataArray, length: int) -> xr.DataArray:
    mean = partial(windows.running_mean, length=length)
    return mean(temperature**2) - mean(temperature) ** 2


def series(learner: Learner, anomalies: xr.Dataset, length: int = LENGTH) -> xr.DataArray:
    """Return the feedback (year, seed) of each usable window, without its attribution.

    Parameters
    ----------
    learner
        Predicts the response.
    anomalies
        A record from `anomaly_maps`.
    length
        The years in a window.
    """
    anomalies = usable(anomalies, length)
    feedback = slopes(respond(learner, anomalies.maps), anomalies.temperature, length)
    return feedback.sel(year=usable_windows(anomalies.observed, length))


def feedback(
    anomalies: xr.Dataset, response: xr.DataArray, shap: xr.DataArray | None, length: int = LENGTH
) -> xr.Dataset:
    """Regress the response and its SHAP values on global temperature in each usable window.

    Parameters
    ----------
    anomalies
        A record from `anomaly_maps`.
    response
        Each network's estimate (year, seed) in W m-2.
    shap
        Each cell's contribution to the response (year, lat, lon) in W m-2, or None to go
        without the `attribution`.
    length
        The years in a window.

    Returns
    -------
    xr.Dataset
        `feedback_by_seed` and `attribution` in W m-2 K-1, the warming `pattern` in K K-1, the
        `filled_fraction` of the globe, the `leverage`, and the global temperature anomaly of the
        window's `coldest` and `warmest` year.

    Raises
    ------
    TradewindError
        If no window is usable, or if global temperature is constant in a window.
    """
    temperature, ends = anomalies.temperature, usable_windows(anomalies.observed, length)
    if not (_variance(temperature, length).sel(year=ends) > 1e-8).all():
        raise TradewindError(
            f"global temperature does not vary within a {length}-year window, so the feedback is "
            "undefined. Check that the record holds a different map for each year."
        )
    years = temperature.rolling(year=length)
    attribution = {} if shap is None else {"attribution": slopes(shap, temperature, length)}
    return xr.Dataset(
        {
            "feedback_by_seed": slopes(response.astype(float), temperature, length),
            **attribution,
            "pattern": slopes(anomalies.maps, temperature, length),
            "filled_fraction": 1 - windows.running_mean(anomalies.observed, length),
            "leverage": leverage(temperature, length),
            "coldest": years.min(),
            "warmest": years.max(),
        }
    ).sel(year=ends)


def estimate(
    ensemble: "ResponseEnsemble",
    anomalies: xr.Dataset,
    length: int = LENGTH,
    device: str = "cpu",
    progress: Callable[[int, int], None] | None = None,
) -> tuple[xr.Dataset, xr.Dataset]:
    """Apply the networks to one record, and attribute its feedback to the cells of the map.

    Parameters
    ----------
    ensemble
        The trained networks.
    anomalies
        A record from `anomaly_maps`.
    length
        The years in a window.
    device
        The torch device that predicts the response. SHAP always runs on the CPU.
    progress
        Called with the number of networks attributed so far, and their total.

    Returns
    -------
    xr.Dataset
        The result of `feedback`.
    xr.Dataset
        The usable years of `anomalies`, with each network's `response` (year, seed) in W m-2.
    """
    # Imported here, because building the job graph imports this module and must not load torch.
    from tradewind.feedback.attribution import shap_values

    annual = usable(anomalies, length)
    annual["response"] = respond(partial(ensemble.predict, device=device), annual.maps)
    shap = shap_values(ensemble.networks, annual.maps, progress)
    return feedback(annual, annual.response, shap, length), annual


def provisional(learner: Learner, record: Record, length: int = LENGTH) -> float:
    """Return the feedback over a window of 12-month means that end in the record's last month.

    Parameters
    ----------
    learner
        Predicts the response.
    record
        The temperature record.
    length
        The years in a window.

    Returns
    -------
    float
        The mean over seeds in W m-2 K-1. It is NaN if there are too few such means, or if one of
        them is poorly observed.
    """
    # A record that ends in December needs no shift: its 12-month means are the calendar years.
    month = record.last_month % 12
    shifted = partial(season_means, first_month=month + 2, length=12, dim="year")
    anomalies = record.anomalies(shifted=shifted if month < 11 else None)
    anomalies = anomalies.isel(year=slice(-length, None))
    if anomalies.year.size < length or (anomalies.observed < OBSERVED).any():
        return np.nan
    return float(series(learner, anomalies, length).mean())


def combine(by_product: xr.DataArray) -> xr.DataArray:
    r"""Average over products without a jump where a product begins or ends.

    Each product is fitted by least squares as a common series plus a constant, and the constants
    sum to zero. This is the plain mean if all products have the same years. The fit is linear, so
    combined attribution maps still sum to the combined feedback.

    Parameters
    ----------
    by_product
        Values (product, year, ...), which are NaN in the windows that a product lacks.

    Returns
    -------
    xr.DataArray
        The common series (year, ...), in the units of the values.

    Raises
    ------
    TradewindError
        If the products do not overlap, so that their constants are undetermined.

    Notes
    -----
    The fit for product :math:`p` in window :math:`y` is

    .. math:: \lambda_{p,y} = \lambda_y + d_p, \qquad \sum_p d_p = 0

    Examples
    --------
    The second product begins later and is lower by 1. A plain mean would jump from -1 to -1.5.

    >>> by_product = xr.DataArray([[-1, -1, -1], [np.nan, -2, -2]], dims=("product", "year"))
    >>> combine(by_product).values
    array([-1.5, -1.5, -1.5])
    """
    series = by_product.transpose("product", "year", ...)
    products, years = series.shape[:2]
    values = series.values.reshape(products, years, -1)
    # The design matrix has a row for each value that exists, and a column for each year and for
    # each product's offset. The extra last row makes the offsets sum to zero.
    product, year = np.nonzero(~np.isnan(values[..., 0]))
    design = np.hstack([np.eye(years)[year], np.eye(products)[product]])
    design = np.vstack([design, np.r_[np.zeros(years), np.ones(products)]])
    if np.linalg.matrix_rank(design) < years + products:
        raise TradewindError(
            "the products share no window, so they cannot be averaged. "
            "Remove one from `feedback.products`."
        )
    # The extra row's target is zero, so its column of the pseudo-inverse is dropped.
    common = np.linalg.pinv(design)[:years, :-1] @ values[product, year]
    return series.isel(product=0, drop=True).copy(data=common.reshape(series.shape[1:]))
