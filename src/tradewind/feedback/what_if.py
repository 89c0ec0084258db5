"""The feedback of altered records: with an index regressed out, a region held or years left out."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import annual_means, select_years
from tradewind.climate.grids import GLOBAL
from tradewind.climate.regions import NINO34, Box
from tradewind.climate.windows import LENGTH
from tradewind.errors import TradewindError
from tradewind.feedback import anomalies, monitor, regions
from tradewind.feedback.records import Record


def regress_out(record: Record, index: xr.DataArray | None, length: int = LENGTH) -> xr.Dataset:
    """Return a record's anomalies after removing its linear regression on an index.

    The fit uses months, or years if anything is annual, over the well-observed years that both
    have. The seasonal cycle and linear trend are removed from the index first, so the record keeps
    its own trend.

    Parameters
    ----------
    record
        The temperature record. A separate global temperature has the index removed too.
    index
        A monthly or annual series, or None for the record's own Nino3.4.
    length
        The years in a window.

    Raises
    ------
    TradewindError
        If the index shares no window with the record, does not cover the reference period, has
        gaps, or is only a trend.
    """
    years = monitor.usable(record.anomalies(), length).year.values
    # The reference years are always included, because the result is an anomaly from their mean.
    reference = () if isinstance(record.reference, xr.DataArray) else record.reference
    years = np.arange(min([years[0], *reference]), max([years[-1], *reference]) + 1)
    if index is not None:
        years = np.intersect1d(years, annual_means(index).year)
        if years.size < length or not np.isin(reference, years).all():
            among = ", among them {}-{}".format(*reference) if reference else ""
            raise TradewindError(
                f"the index must share {length} complete years with the temperature{among}. "
                "Use a longer index."
            )
    by_month = all(each.frequency == "mon" for each in (*record.parts, index) if each is not None)

    def departures(field: xr.DataArray) -> np.ndarray:
        """Return anomalies (step, ...) from each calendar month's mean."""
        field = select_years(field, (years[0], years[-1]))
        values = (field if by_month else annual_means(field)).values
        steps = xr.DataArray(values.reshape(years.size, -1, *values.shape[1:]))
        return (steps - steps.mean("dim_0")).values.reshape(values.shape)

    if index is None:
        # The scale of the index cancels in the regression, so the box's weights need not sum to 1.
        box = NINO34.contains(GLOBAL)
        rows = box.any(axis=1)
        tropics = np.nan_to_num(departures(record.field.isel(lat=rows)))
        signal = np.tensordot(tropics, (GLOBAL.areas * box)[rows])
    else:
        signal = departures(index)
    time = np.repeat(years - years.mean(), signal.size // years.size)
    detrended = signal - np.polyval(np.polyfit(time, signal, 1), time)
    # Written with `not` so that an index with NaN fails the check too.
    if not detrended.std() > 1e-4 * signal.std():
        raise TradewindError("the index has gaps, or is only a trend. Use another index.")
    weights = detrended.astype(np.float32)

    def adjusted(field: xr.DataArray) -> xr.DataArray:
        cells = departures(field)
        valid, cells = ~np.isnan(cells), np.nan_to_num(cells)
        # Each cell's slope uses only its valid time steps. The clip covers cells that have none.
        gain = np.tensordot(weights, cells, 1) / np.tensordot(weights**2, valid, 1).clip(1e-30)
        explained = np.multiply.outer(detrended.reshape(years.size, -1).mean(axis=1), gain)
        annual = annual_means(field).sel(year=years)
        return annual.copy(data=annual.values - explained)

    return record.anomalies(adjusted)


def hold(record: xr.Dataset, region: str | Box) -> xr.Dataset:
    """Keep a region at its reference mean, by setting its anomalies to 0.

    Parameters
    ----------
    record
        A record from `anomaly_maps`. Its global temperature changes with the region.
    region
        A region's name or a box, as for `regions.mask`.
    """
    return anomalies.with_maps(record, record.maps.where(~regions.mask(region), 0))


def without_years(
    response: xr.DataArray, temperature: xr.DataArray, years: Sequence[int], length: int = LENGTH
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
    length
        The years in a window.
    """
    kept = ~temperature.year.isin(list(years))
    running_mean = partial(windows.running_mean, length=length)

    def mean(values: xr.DataArray) -> xr.DataArray:
        return running_mean(values * kept) / running_mean(kept.astype(float))

    covariance = mean(response * temperature) - mean(response) * mean(temperature)
    return covariance / (mean(temperature**2) - mean(temperature) ** 2)
