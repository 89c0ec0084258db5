"""Telling that a provider which still answers has stopped adding months."""

from datetime import UTC, datetime

import numpy as np

from tradewind.store.datasets import DatasetManifest
from tradewind_recipes.recipe import Recipe


def describe(recipe: Recipe, dataset: DatasetManifest) -> str | None:
    """How late the record is, or None. One that has reached the end of its `years` never is."""
    source, month = recipe.source, np.datetime64(dataset.last[:7])
    allowed = source.overdue_days or (recipe.overdue_days if recipe.from_provider else None)
    if allowed is None or allowed == "never":
        return None
    if source.years and dataset.dates.complete_years[1] >= source.years[1]:
        return None
    end = (month.astype("M8[Y]") if dataset.frequency == "yr" else month) + 1
    days = int((np.datetime64(datetime.now(UTC).date()) - end.astype("M8[D]")).astype(int))
    if days <= allowed:
        return None
    return f"its data end in {month}, {days} days ago, and `overdue_days` allows {allowed}"
