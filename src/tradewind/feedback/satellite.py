"""The feedback from the observed energy imbalance, which needs no network."""

import numpy as np
import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.errors import TradewindError
from tradewind.feedback.monitor import slopes

_FEWEST_YEARS = 10


def join(deep_c: xr.DataArray, ceres: xr.DataArray) -> xr.DataArray:
    """Extend the annual net flux of CERES backwards with DEEP-C.

    If the records overlap, DEEP-C is shifted to have the same mean there, because a step between
    them would be mistaken for feedback. If they only meet, any step remains.

    Parameters
    ----------
    deep_c, ceres
        The annual global mean net flux (year) of each, in W m-2.

    Raises
    ------
    TradewindError
        If there is a gap between the two records.
    """
    # xarray keeps only the years that both records have, so this is empty if they do not overlap.
    offset = ceres.astype(float) - deep_c
    if not offset.size and deep_c.year[-1] != ceres.year[0] - 1:
        raise TradewindError(
            "DEEP-C does not reach the start of CERES. Use a longer record for "
            "`feedback.satellite.deep_c`, or remove that setting."
        )
    earlier = deep_c.sel(year=deep_c.year < ceres.year[0]) + (offset.mean() if offset.size else 0)
    return xr.concat([earlier, ceres], "year")


def feedback(
    net: xr.DataArray, forcing: xr.DataArray, temperature: xr.DataArray, length: int = LENGTH
) -> xr.Dataset:
    """Regress the observed response, N - F, on global temperature.

    Parameters
    ----------
    net, forcing
        The annual global mean net flux N and forcing F (year), in W m-2.
    temperature
        The global temperature anomaly (year) in K, with NaN in poorly observed years.
    length
        The years in a window.

    Returns
    -------
    xr.Dataset
        `satellite_feedback` in each window, and `satellite_record_feedback` over all the
        `satellite_record_years` that the three share, in W m-2 K-1. If the record is shorter than a
        window, as CERES alone is, `satellite_feedback` is NaN.

    Raises
    ------
    TradewindError
        If the three records share fewer than 10 years.
    """
    response, temperature = xr.align(net.astype(float) - forcing, temperature)
    known = temperature.notnull().values
    years = response.year.values[known]
    if years.size < _FEWEST_YEARS:
        raise TradewindError(
            f"net flux, forcing and temperature share {years.size} complete years, and the "
            f"satellite estimate needs {_FEWEST_YEARS}. Use longer records."
        )
    result = {
        "satellite_feedback": slopes(response, temperature, length)
        if known.size >= length
        else np.nan * response[-1:],
        "satellite_record_feedback": np.polyfit(temperature[known], response[known], 1)[0],
        "satellite_record_years": ("end", years[[0, -1]]),
    }
    return xr.Dataset(result)
