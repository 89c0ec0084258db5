"""The 30-year feedback of a temperature record, and of several together (Van Loon et al.)."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import Years, annual_means, month_numbers, season_means
from tradewind.errors import TradewindError
from tradewind.feedback.anomalies import anomaly_maps, reference_mean

if TYPE_CHECKING:
    from tradewind.feedback.network import ResponseEnsemble

UNITS = "W m-2 K-1"
OBSERVED = 0.9
"""A window is omitted if less of the globe than this was observed in any of its years."""

Learner = Callable[[np.ndarray], np.ndarray]
"""From anomaly maps (sample, lat, lon) to each seed's radiative response (seed, sample)."""


def usable_windows(observed: xr.DataArray) -> np.ndarray:
    """The last years of the windows that are well enough observed."""
    poor = windows.running_mean((observed < OBSERVED).astype(float))
    if (poor > 0).all():
        raise TradewindError(
            f"no 30 years in a row have {OBSERVED:.0%} of the globe observed. "
            "Give a global product with its gaps filled."
        )
    return poor.year.values[poor.values == 0]


def usable(anomalies: xr.Dataset) -> xr.Dataset:
    """The years from the start of the first usable window to the end of the last."""
    ends = usable_windows(anomalies.observed)
    return anomalies.sel(year=slice(ends[0] - windows.LENGTH + 1, ends[-1]))


def respond(learner: Learner, maps: xr.DataArray) -> xr.DataArray:
    """Each seed's response (..., seed) in W m-2 to maps (..., lat, lon)."""
    shape = maps.shape[:-2]
    values = learner(maps.values.reshape(-1, *maps.shape[-2:])).T.astype(float)
    coords = {dim: maps[dim] for dim in maps.dims[:-2] if dim in maps.coords}
    return xr.DataArray(values.reshape(*shape, -1), coords, (*maps.dims[:-2], "seed"))


def slopes(response: xr.DataArray, temperature: xr.DataArray) -> xr.DataArray:
    """Each window's slope of a response on the global temperature of its own member."""
    if "member" not in temperature.dims:
        return windows.running_slope(response, temperature)
    each = range(temperature.member.size)
    return xr.concat(
        [slopes(response[{"member": m}], temperature[{"member": m}]) for m in each], "member"
    )


def leverage(temperature: xr.DataArray) -> xr.DataArray:
    """The standard error of each window's slope, in K-1, for white noise of one unit."""
    return (windows.LENGTH * _variance(temperature)) ** -0.5


def _variance(temperature: xr.DataArray) -> xr.DataArray:
    return windows.running_mean(temperature**2) - windows.running_mean(temperature) ** 2


def series(learner: Learner, anomalies: xr.Dataset) -> xr.DataArray:
    """The feedback (year, seed) in each usable window of a record of `anomaly_maps`."""
    anomalies = usable(anomalies)
    feedback = slopes(respond(learner, anomalies.maps), anomalies.temperature)
    return feedback.sel(year=usable_windows(anomalies.observed))


def feedback(anomalies: xr.Dataset, response: xr.DataArray, shares: xr.DataArray) -> xr.Dataset:
    """Regress the response and its SHAP `shares` on global temperature in each usable window.

    Parameters
    ----------
    anomalies
        From `anomaly_maps`.
    response
        Each network's estimate (year, seed), in W m-2.
    """
    temperature = anomalies.temperature
    if not (_variance(temperature) > 1e-8).all():
        raise TradewindError(
            "global temperature does not vary in a window, so it has no feedback. "
            "Give a record that varies."
        )
    years = temperature.rolling(year=windows.LENGTH)
    return xr.Dataset(
        {
            "feedback_by_seed": slopes(response.astype(float), temperature),
            "attribution": slopes(shares, temperature),
            "pattern": slopes(anomalies.maps, temperature),
            "filled_fraction": 1 - windows.running_mean(anomalies.observed),
            "leverage": leverage(temperature),
            "coldest": years.min(),
            "warmest": years.max(),
        }
    ).sel(year=usable_windows(anomalies.observed))


def estimate(
    ensemble: "ResponseEnsemble",
    anomalies: xr.Dataset,
    device: str = "cpu",
    progress: Callable[[int, int], None] | None = None,
) -> tuple[xr.Dataset, xr.Dataset]:
    """To be documented."""
    # Imported here, because building the job graph imports this module and must not load torch.
    from tradewind.feedback.attribution import shap_values

    annual = usable(anomalies)
    annual["response"] = respond(partial(ensemble.predict, device=device), annual.maps)
    shares = shap_values(ensemble.networks, annual.maps, progress)
    return feedback(annual, annual.response, shares), annual


def last_month(field: xr.DataArray) -> int:
    """The number of the last month that a monthly or annual field covers."""
    return int(month_numbers(field)[-1] + (11 if field.frequency == "yr" else 0))


def provisional(learner: Learner, field: xr.DataArray, reference: Years) -> float:
    """The feedback over the thirty 12-month means that end with the field; NaN if too gappy."""
    means = annual_means(field)
    normal = reference_mean(means, reference)
    if (month := last_month(field) % 12) < 11:
        means = season_means(field, month + 2, 12, "year")
    anomalies = anomaly_maps(means.isel(year=slice(-windows.LENGTH, None)), normal)
    if anomalies.year.size < windows.LENGTH or (anomalies.observed < OBSERVED).any():
        return np.nan
    return float(series(learner, anomalies).mean())


def combine(by_product: xr.DataArray) -> xr.DataArray:
    """A mean over `product` that does not jump when a product enters or ends.

    Each product is fitted as the common series plus a constant; the constants sum to zero. This is
    the plain mean where all products have the same years. It is linear, so maps keep their sums.
    """
    series = by_product.transpose("product", "year", ...)
    products, years = series.shape[:2]
    values = series.values.reshape(products, years, -1)
    product, year = np.nonzero(~np.isnan(values[..., 0]))
    design = np.hstack([np.eye(years)[year], np.eye(products)[product]])
    design = np.vstack([design, np.r_[np.zeros(years), np.ones(products)]])
    if np.linalg.matrix_rank(design) < years + products:
        raise TradewindError("the products share no window, so they have no mean. Leave one out.")
    common = np.linalg.pinv(design)[:years, :-1] @ values[product, year]
    return series.isel(product=0, drop=True).copy(data=common.reshape(series.shape[1:]))
