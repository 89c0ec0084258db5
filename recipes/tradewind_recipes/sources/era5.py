"""ERA5 from the Climate Data Store: monthly 2 m temperature and daily 500 hPa height."""

from datetime import datetime
from typing import ClassVar

import numpy as np
import xarray as xr

from tradewind.climate import axes
from tradewind.climate.regridding import Target
from tradewind.climate.time_axis import decode
from tradewind_recipes import ranges
from tradewind_recipes.cds import CDSRecipe
from tradewind_recipes.periods import daily_means, this_month

_FINAL = 1
"""The `expver` of final data. Any other value marks preliminary data."""
_MONTHS_UNTIL_FINAL = 4


class ERA5(CDSRecipe):
    """Monthly 2 m temperature from 1940, stored on the global grid."""

    title = "ERA5 monthly 2 m temperature"
    licence = "CC BY 4.0; contains modified Copernicus Climate Change Service information"
    citation = "Hersbach et al. (2020), Q. J. R. Meteorol. Soc. 146, doi:10.1002/qj.3803"
    collection = "reanalysis-era5-single-levels-monthly-means"
    first_year = 1940
    request = {
        "product_type": ["monthly_averaged_reanalysis"],
        "variable": ["2m_temperature"],
        "time": ["00:00"],
    }
    variable = "t2m"
    overdue_days = 120
    grid: ClassVar[Target | None] = "global"
    limits = ranges.AIR_TEMPERATURE

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        """Record which months are preliminary: by `expver` if the file has it, or else by age."""
        field = dataset[axes.choose_variable(dataset, self.source.variable or self.variable, ())]
        if (time := axes.find_time(field)) is None:
            return dataset
        months = decode(time).months
        if "expver" not in dataset.variables:
            preliminary = months >= this_month() - _MONTHS_UNTIL_FINAL
        elif "expver" in field.dims:  # before late 2024: a version is empty where the other holds
            point = field.isel({dim: 0 for dim in field.dims if dim not in (*time.dims, "expver")})
            final = point.notnull() & (dataset.expver.astype(int) == _FINAL)
            preliminary = ~np.atleast_1d(final.any("expver"))
        else:
            preliminary = np.broadcast_to(dataset.expver.values.astype(int) != _FINAL, months.shape)
        return dataset.assign_attrs(preliminary_months=np.unique(months[preliminary]))


class ERA5Z500(ERA5):
    """Daily means of 500 hPa height from four analyses a day, on a 1-degree grid."""

    title = "ERA5, daily Z500"
    collection = "reanalysis-era5-pressure-levels"
    request = {
        "product_type": ["reanalysis"],
        "variable": ["geopotential"],
        "pressure_level": ["500"],
        "day": [f"{day:02d}" for day in range(1, 32)],
        "time": ["00:00", "06:00", "12:00", "18:00"],
        "grid": [1.0, 1.0],
    }
    variable = "z"
    select = {"level": 500}
    grid = None
    limits = ranges.Z500

    def last_month(self, end: datetime) -> int:
        """Return the month before the one in which the record ends, which is incomplete.

        Parameters
        ----------
        end
            The end of the record, which falls part of the way through a day.
        """
        return super().last_month(end) - 1

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        return daily_means(super().mend(dataset, name), self)


RECIPES = {"era5": ERA5, "era5-z500": ERA5Z500}
