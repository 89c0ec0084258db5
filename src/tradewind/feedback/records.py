"""A temperature record, with all that is needed to turn it into the networks' input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years, annual_means, month_numbers
from tradewind.climate.regridding import regrid
from tradewind.errors import TradewindError, about
from tradewind.feedback.anomalies import SPARSE, anomaly_maps, reference_mean

Means = Callable[[xr.DataArray], xr.DataArray]
"""A function from a monthly or annual field to one value for each `year`."""


def as_global_temperature(field: xr.DataArray) -> xr.DataArray:
    """Return a global mean as a plain series, and maps on the global grid.

    Parameters
    ----------
    field
        A canonical field. An area mean by CDO or NCO, which keeps a single cell, is a series too.
    """
    if field.size == field.time.size:
        return field.squeeze([dim for dim in field.dims if dim != "time"], drop=True)
    return regrid(field, "global")


@dataclass(frozen=True)
class Record:
    """A record of surface temperature.

    Parameters
    ----------
    field
        Monthly or annual maps on the global grid, in degC.
    reference
        The years whose mean the anomalies are taken from, or a ready mean map (lat, lon).
    latitude
        For the SST monitor, which reads the ocean up to this latitude.
    temperature
        For the SST monitor, the global temperature: monthly or annual, as maps on the global grid
        or as a series, in degC. Otherwise it is the mean of `field`.
    """

    field: xr.DataArray
    reference: Years | xr.DataArray
    latitude: float | None = None
    temperature: xr.DataArray | None = None

    @property
    def parts(self) -> list[xr.DataArray]:
        """The field and, if there is one, the separate global temperature."""
        return [part for part in (self.field, self.temperature) if part is not None]

    @property
    def last_month(self) -> int:
        """The last month that a 12-month mean can end in, as 12 * year + month from 0 to 11."""
        annual = [part.frequency == "yr" for part in self.parts]
        last = min(month_numbers(p)[-1] + 11 * a for p, a in zip(self.parts, annual, strict=True))
        return int(last - any(annual) * ((last + 1) % 12))

    def until(self, *months: int) -> Self:
        """Return the record as it was before later months were added.

        Parameters
        ----------
        *months
            The last month to keep of each of its `parts`, as 12 * year + month from 0 to 11.
        """
        cut = [p.isel(time=month_numbers(p) <= m) for p, m in zip(self.parts, months, strict=True)]
        return replace(self, field=cut[0], temperature=cut[1] if cut[1:] else None)

    def anomalies(
        self,
        annual: Means = annual_means,
        shifted: Means | None = None,
        donor: xr.DataArray | None = None,
    ) -> xr.Dataset:
        """Return the `maps`, global `temperature` and `observed` fraction, as `anomaly_maps` does.

        Parameters
        ----------
        annual
            Gives the values of the calendar years.
        shifted
            Gives other 12-month means, to take the anomalies of. The reference mean is still that
            of the calendar years.
        donor
            As for `anomaly_maps`.

        Raises
        ------
        TradewindError
            If a part is not a temperature, or lacks the reference years.
        """
        means, normal = annual(self.field), self.reference
        if not isinstance(normal, xr.DataArray):
            normal = reference_mean(means, normal)
        maps = anomaly_maps(shifted(self.field) if shifted else means, normal, self.latitude, donor)
        if self.temperature is None:
            return maps
        with about("the global temperature"):
            means = annual(self.temperature)
            warming = self._warming(shifted(self.temperature) if shifted else means, means, maps)
        maps = maps.sel(year=warming.year)
        # A year without a global temperature is as unusable as one without SST.
        observed = maps.observed.where(warming.notnull(), 0)
        return maps.assign(temperature=warming.fillna(0), observed=observed)

    def _warming(self, values: xr.DataArray, means: xr.DataArray, sst: xr.Dataset) -> xr.DataArray:
        """Return the anomaly of the separate global temperature in the years that SST has too."""
        if values.attrs.get("units") != "degC":
            raise TradewindError(f"'{values.name}' is not a temperature. Give one in K or degC.")
        years = np.intersect1d(values.year, sst.year)
        if not years.size:
            raise TradewindError("it shares no year with the SST. Give that of the same run.")
        own = None if isinstance(self.reference, xr.DataArray) else self.reference
        normal = reference_mean(means, own or (years[0], years[-1]))
        values = values.sel(year=years)
        if values.ndim == 1:
            warming = (values - normal).drop_attrs(deep=False).reset_coords(drop=True)
        else:
            maps = anomaly_maps(values, normal)
            warming = maps.temperature.where(maps.observed >= SPARSE)
        if own:
            return warming
        # A reference run gives only SST, so global temperature is measured from where the SST
        # anomaly is 0. The offset changes no slope: it only places the years in the training range.
        known = warming.notnull().values
        ocean = sst.temperature.sel(year=years).values
        return warming - np.polyfit(ocean[known], warming.values[known], 1)[1]
