"""Daily means of a field that a provider gives several times a day."""

import numpy as np
import xarray as xr

from tradewind.climate.reader import open_record
from tradewind.climate.record import concatenate
from tradewind.errors import TradewindError
from tradewind_recipes.recipe import Recipe

_DAY = np.timedelta64(1, "D")


def daily_means(dataset: xr.Dataset, recipe: Recipe) -> xr.Dataset:
    """The mean of each UTC day's steps, which must all be there. Daily data pass unchanged."""
    source = recipe.source
    variable, select = source.variable or recipe.variable, {**recipe.select, **source.select}
    with open_record(dataset, variable, source.grid, select) as record:
        time = record.timeline.time
        if record.timeline.frequency == "day":
            return dataset
        days, first, counts = np.unique(
            time.astype("datetime64[D]"), return_index=True, return_counts=True
        )
        step = np.diff(time).min() if time.size > 1 else 2 * _DAY
        if step > _DAY:
            raise TradewindError("holds no daily data. Give daily or more frequent steps.")
        if (short := counts != _DAY / step).any():
            raise TradewindError(
                f"{days[short][0]} has {counts[short][0]} of its {_DAY // step} steps, so the "
                "record is incomplete. Fetch the file again, or cut that day off."
            )
        count, stride = counts[0], max(record.slices()[0].stop // counts[0], 1) * counts[0]
        means = []
        for start in first[:: stride // count]:
            block = record.read(slice(start, start + stride))
            values = block.values.reshape(-1, count, *block.shape[1:]).mean(axis=1, dtype=float)
            means.append(block[::count].copy(data=values.astype(np.float32)))
    field = concatenate(means).assign_coords(time=days.astype("datetime64[s]"))
    return field.to_dataset().assign_attrs(dataset.attrs)
