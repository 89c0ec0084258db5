"""The 30-year feedback of a temperature record, and of several together (Van Loon et al.)."""

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.errors import TradewindError

OBSERVED = 0.9
"""A window is omitted if less of the globe than this was observed in any of its years."""


def usable_windows(observed: xr.DataArray) -> np.ndarray:
    """The last years of the windows that are well enough observed."""
    poor = windows.running_mean((observed < OBSERVED).astype(float))
    if (poor > 0).all():
        raise TradewindError(
            f"no 30 years in a row have {OBSERVED:.0%} of the globe observed. "
            "Give a global product with its gaps filled."
        )
    return poor.year.values[poor.values == 0]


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
    return xr.Dataset(
        {
            "feedback_by_seed": windows.running_slope(response.astype(float), temperature),
            "attribution": windows.running_slope(shares, temperature),
            "pattern": windows.running_slope(anomalies.maps, temperature),
            "filled_fraction": 1 - windows.running_mean(anomalies.observed),
        }
    ).sel(year=usable_windows(anomalies.observed))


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
