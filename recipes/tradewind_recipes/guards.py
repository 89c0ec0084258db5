"""Refusals that need more than the files: the last release, or the product's own range."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import month_numbers, name_months
from tradewind.climate.timeline import Timeline
from tradewind.errors import TradewindError
from tradewind.store.datasets import DatasetManifest
from tradewind_recipes.digests import made_by
from tradewind_recipes.recipe import Recipe


def months(line: Timeline) -> np.ndarray:
    """The month number of each step."""
    return month_numbers(xr.DataArray(line.file, {"time": line.time}))


def refuse_shrinking(line: Timeline, old: DatasetManifest | None, recipe: Recipe) -> None:
    """Under the same settings and code, a record may only grow."""
    if not old or not made_by(old, recipe):
        return
    lost = np.setdiff1d(old.month_numbers, months(line))
    if lost.size or str(line.time[-1]) < old.last or str(line.time[0]) > old.first:
        raise TradewindError(
            f"the record shrank: it no longer holds {name_months(lost) or 'all its days'}. "
            "Restore the files, or set `years` to accept the shorter record."
        )


def refuse_implausible(block: xr.DataArray, recipe: Recipe) -> None:
    """The limits are those of the recipe's own field: the user may have chosen another."""
    source = recipe.source
    if not recipe.limits or source.select or source.variable not in (None, recipe.variable):
        return
    low, high = recipe.limits
    steps = block.values.reshape(block.time.size, -1)
    least, most = np.fmin.reduce(steps, axis=1), np.fmax.reduce(steps, axis=1)
    if (wrong := (least < low) | (most > high)).any():
        at = int(np.argmax(wrong))
        raise TradewindError(
            f"values of {str(block.time.values[at])[:10]} run from {least[at]:.6g} to "
            f"{most[at]:.6g}, outside the physical range of {recipe.title} ({low:g} to {high:g}). "
            "Check that the files hold this product, and their units and missing value."
        )
