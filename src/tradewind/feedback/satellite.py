"""The feedback from the observed energy imbalance, which needs no network."""

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.errors import TradewindError
from tradewind.feedback.monitor import slopes

_FEWEST_YEARS = 10


def join(deep_c: xr.DataArray, ceres: xr.DataArray) -> xr.DataArray:
    """Annual net flux from CERES, and before it from DEEP-C.

    If they overlap, DEEP-C is shifted to agree there: a step between them would pass for feedback.
    """
    offset = ceres.astype(float) - deep_c
    if not offset.size and deep_c.year[-1] != ceres.year[0] - 1:
        raise TradewindError("DEEP-C does not reach the start of CERES. Give a longer record.")
    earlier = deep_c.sel(year=deep_c.year < ceres.year[0]) + (offset.mean() if offset.size else 0)
    return xr.concat([earlier, ceres], "year")


def feedback(net: xr.DataArray, forcing: xr.DataArray, temperature: xr.DataArray) -> xr.Dataset:
    """The slope of N - F on global temperature in each window, and over all the years shared.

    CERES alone is shorter than a window, and then the first is missing.
    """
    response, temperature = xr.align(net.astype(float) - forcing, temperature)
    known = temperature.notnull().values
    years = response.year.values[known]
    if years.size < _FEWEST_YEARS:
        raise TradewindError(
            f"net flux, forcing and temperature share {years.size} complete years. "
            f"Give {_FEWEST_YEARS} or more."
        )
    result = {
        "satellite_feedback": slopes(response, temperature)
        if known.size >= windows.LENGTH
        else np.nan * response[-1:],
        "satellite_record_feedback": np.polyfit(temperature[known], response[known], 1)[0],
        "satellite_record_years": ("end", years[[0, -1]]),
    }
    return xr.Dataset(result)
