"""Daily means of a field that a provider gives several times a day."""

import numpy as np
import xarray as xr

from tradewind.climate.daily import DailyMeans
from tradewind.climate.reader import open_record
from tradewind.climate.record import as_attribute
from tradewind.errors import TradewindError
from tradewind_recipes.recipe import Recipe


def daily_means(dataset: xr.Dataset, recipe: Recipe) -> xr.Dataset:
    """The mean of each UTC day's steps, which must all be there. Daily data pass unchanged."""
    source = recipe.source
    variable, select = source.variable or recipe.variable, {**recipe.select, **source.select}
    with open_record(dataset, variable, source.grid, select) as record:
        if record.timeline.frequency == "day":
            return dataset
        means = DailyMeans(record)
        if means.incomplete:
            raise TradewindError(
                f"{means.first_incomplete} lacks some of its steps, so the record is incomplete. "
                "Fetch the file again, or cut that day off."
            )
        sample = record.read(slice(0, 1))
        values = np.concatenate([means.read(days) for days in means.parts])
    coords = dict(sample.coords) | {"time": means.time}
    attrs = sample.attrs | as_attribute(means.corrections)
    field = xr.DataArray(values, coords, sample.dims, sample.name, attrs)
    return field.to_dataset().assign_attrs(dataset.attrs)
