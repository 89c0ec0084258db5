"""The feedback of altered records: with an index regressed out, a region held or years left out."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import Years, annual_means, select_years
from tradewind.climate.grids import GLOBAL
from tradewind.climate.regions import NINO34, Box
from tradewind.errors import TradewindError
from tradewind.feedback import anomalies, monitor, regions


def regress_out(field: xr.DataArray, index: xr.DataArray | None, reference: Years) -> xr.Dataset:
    """Return a field's `anomaly_maps` after removing its linear regression on an index.

    The fit uses months, or years if either record is annual, over the well-observed years that both
    have. The seasonal cycle and linear trend are removed from the index first, so the field keeps
    its own trend.

    Parameters
    ----------
    field
        Monthly or annual surface temperature on the global grid, in degC.
    index
        A monthly or annual series, or None for the field's own Nino3.4.
    reference
        The first and last year of the reference period.

    Raises
    ------
    TradewindError
        If the index shares fewer than 30 years with the field, does not cover the reference period,
        has gaps, or is only a trend.
    """
    annual = annual_means(field)
    years = monitor.usable(anomalies.from_own_mean(annual, reference)).year.values
    # The reference years are always included, because the result is an anomaly from their mean.
    years = np.arange(min(years[0], reference[0]), max(years[-1], reference[1]) + 1)
    if index is not None:
        years = np.intersect1d(years, annual_means(index).year)
        if years.size < windows.LENGTH or not np.isin(reference, years).all():
            raise TradewindError(
                f"the index must share 30 complete years with the temperature, among them "
                f"{reference[0]}-{reference[1]}. Use a longer index."
            )
    by_month = all(record.frequency == "mon" for record in (field, index) if record is not None)

    def departures(record: xr.DataArray) -> xr.DataArray:
        """Return anomalies from each calendar month's mean, with the shape (year, step, ...)."""
        record = select_years(record, (years[0], years[-1]))
        values = (record if by_month else annual_means(record)).values
        steps = xr.DataArray(values.reshape(years.size, -1, *values.shape[1:]))
        return steps - steps.mean("dim_0")

    cells = departures(field).values.reshape(-1, *GLOBAL.shape)
    valid, cells = ~np.isnan(cells), np.nan_to_num(cells)
    box = GLOBAL.areas * NINO34.contains(GLOBAL)
    # The scale of the index cancels in the regression, so the box's weights need not sum to 1.
    signal = np.tensordot(cells, box) if index is None else departures(index).values.ravel()
    time = np.repeat(years - years.mean(), signal.size // years.size)
    detrended = signal - np.polyval(np.polyfit(time, signal, 1), time)
    # Written with `not` so that an index with NaN fails the check too.
    if not detrended.std() > 1e-4 * signal.std():
        raise TradewindError("the index has gaps, or is only a trend. Use another index.")
    weights = detrended.astype(np.float32)
    # Each cell's slope uses only its valid time steps. The clip covers cells that have none.
    gain = np.tensordot(weights, cells, 1) / np.tensordot(weights**2, valid, 1).clip(1e-30)
    explained = np.multiply.outer(detrended.reshape(years.size, -1).mean(axis=1), gain)
    annual = annual.sel(year=years)
    return anomalies.from_own_mean(annual.copy(data=annual.values - explained), reference)


def hold(record: xr.Dataset, region: str | Box) -> xr.Dataset:
    """Keep a region at its reference mean, by setting its anomalies to 0.

    Parameters
    ----------
    record
        A record from `anomaly_maps`. Its global temperature is recomputed.
    region
        A region's name or a box, as for `regions.mask`.
    """
    return anomalies.with_maps(record, record.maps.where(~regions.mask(region), 0))


def without_years(
    response: xr.DataArray, temperature: xr.DataArray, years: Sequence[int]
) -> xr.DataArray:
    """Return each window's feedback in W m-2 K-1, with some years left out of the regression.

    Parameters
    ----------
    response
        The radiative response (year) in W m-2.
    temperature
        The global temperature anomaly (year) in K.
    years
        The years to leave out. A window is not lengthened to make up for them.
    """
    kept = ~temperature.year.isin(list(years))

    def mean(values: xr.DataArray) -> xr.DataArray:
        return windows.running_mean(values * kept) / windows.running_mean(kept.astype(float))

    covariance = mean(response * temperature) - mean(response) * mean(temperature)
    return covariance / (mean(temperature**2) - mean(temperature) ** 2)
