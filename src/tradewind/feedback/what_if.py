"""The feedback of records that were altered: an index removed, a region held, years left out."""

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
    """The anomaly maps of a field, less what is linear in an index.

    The fit is on months, or on years if either record is annual, over the well-observed years that
    both have. The index loses its seasonal cycle and its trend first, so the field keeps its trend.

    Parameters
    ----------
    index
        A canonical series, or None for the field's own Nino3.4.
    """
    annual = annual_means(field)
    years = monitor.usable(anomalies.from_own_mean(annual, reference)).year.values
    years = np.arange(min(years[0], reference[0]), max(years[-1], reference[1]) + 1)
    if index is not None:
        years = np.intersect1d(years, annual_means(index).year)
        if years.size < windows.LENGTH or not np.isin(reference, years).all():
            raise TradewindError(
                f"the index must share 30 complete years with the temperature, among them "
                f"{reference[0]}-{reference[1]}. Give a longer index."
            )
    by_month = all(record.frequency == "mon" for record in (field, index) if record is not None)

    def departures(record: xr.DataArray) -> xr.DataArray:
        """From each calendar month's mean, as (year, step, ...)."""
        record = select_years(record, (years[0], years[-1]))
        values = (record if by_month else annual_means(record)).values
        steps = xr.DataArray(values.reshape(years.size, -1, *values.shape[1:]))
        return steps - steps.mean("dim_0")

    cells = departures(field).values.reshape(-1, *GLOBAL.shape)
    valid, cells = ~np.isnan(cells), np.nan_to_num(cells)
    box = GLOBAL.areas * NINO34.contains(GLOBAL)
    signal = np.tensordot(cells, box) if index is None else departures(index).values.ravel()
    time = np.repeat(years - years.mean(), signal.size // years.size)
    rest = signal - np.polyval(np.polyfit(time, signal, 1), time)
    if not rest.std() > 1e-4 * signal.std():
        raise TradewindError("the index has gaps, or is only a trend. Give another.")
    weights = rest.astype(np.float32)
    gain = np.tensordot(weights, cells, 1) / np.tensordot(weights**2, valid, 1).clip(1e-30)
    explained = np.multiply.outer(rest.reshape(years.size, -1).mean(axis=1), gain)
    annual = annual.sel(year=years)
    return anomalies.from_own_mean(annual.copy(data=annual.values - explained), reference)


def hold(record: xr.Dataset, region: str | Box) -> xr.Dataset:
    """Anomaly maps in which a region stays at its mean over the reference years."""
    return anomalies.with_maps(record, record.maps.where(~regions.mask(region), 0))


def without_years(
    response: xr.DataArray, temperature: xr.DataArray, years: Sequence[int]
) -> xr.DataArray:
    """Each window's feedback from those of its years that are not in `years`."""
    kept = ~temperature.year.isin(list(years))

    def mean(values: xr.DataArray) -> xr.DataArray:
        return windows.running_mean(values * kept) / windows.running_mean(kept.astype(float))

    covariance = mean(response * temperature) - mean(response) * mean(temperature)
    return covariance / (mean(temperature**2) - mean(temperature) ** 2)
