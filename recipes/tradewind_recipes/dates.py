"""The dates of a dataset: which months an ingest can give, and whether its provider is late."""

from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tradewind import limits
from tradewind.climate.calendars import Dates
from tradewind.climate.files import is_zarr, local_copy, reading
from tradewind.climate.time_axis import TimeAxis
from tradewind.climate.timeline import join
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.store.datasets import DatasetManifest
from tradewind_recipes.build import step_months
from tradewind_recipes.periods import this_month
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.staging import NETCDF_LOCK, StagedFile
from tradewind_recipes.update import Survey

_MAX_FILES = 500
_MAX_COMPRESSED_BYTES = 100e6


def expected(survey: Survey) -> Dates | None:
    """Predict the months that an ingest can give at most, without downloading any file.

    The time axes of local files and of Zarr stores are read. Other sources are bounded by their
    `years`, by the product's first year and by today.

    Parameters
    ----------
    survey
        The source's recipe and files.

    Returns
    -------
    Dates or None
        The months, or None if nothing is known about them.

    Raises
    ------
    TradewindError
        If the time axis is incomplete, or `years` lies outside the provider's record.
    """
    recipe, urls = survey.recipe, list(survey.files)
    if _is_quick_to_open(recipe, urls):
        axes = [_time_axis(recipe, url) for url in urls]
        timeline = join(
            axes, [redact(url) for url in urls], recipe.source.years, stamps=recipe.stamped_at
        )
        return Dates(
            recipe.ingest.name, np.unique(step_months(timeline)), timeline.frequency == "yr"
        )
    if not (recipe.source.years or (recipe.from_provider and recipe.first_year)):
        return None
    first, last = recipe.source.years or (0, limits.YEARS.most)
    start, stop = first * 12, (last + 1) * 12
    if recipe.from_provider and recipe.first_year:
        start, stop = max(start, recipe.first_year * 12), min(stop, this_month() + 1)
    if start >= stop:
        raise TradewindError(f"{recipe.title} has no data in those years. Change `years`.")
    return Dates(recipe.ingest.name, np.arange(start, stop), annual=False)


def _is_quick_to_open(recipe: Recipe, urls: list[str]) -> bool:
    """Return whether reading the time axes of these files is cheap enough for a plan."""
    # A bulky recipe may compute as it opens a file. CMIP6 runs were already chosen for their years.
    if recipe.bulky or recipe.archives or recipe.ingest.located or len(urls) > _MAX_FILES:
        return False
    if any("://" in url and not is_zarr(url) for url in urls):
        return False
    compressed = (Path(url).stat().st_size for url in urls if url.endswith((".gz", ".zip", ".bz2")))
    return sum(compressed) <= _MAX_COMPRESSED_BYTES


def _time_axis(recipe: Recipe, url: str) -> TimeAxis:
    label = redact(url)
    with (
        reading(label),
        nullcontext(url) if is_zarr(url) else local_copy(url) as path,
        NETCDF_LOCK,
        StagedFile(label, None, None, path).open(recipe) as (variable, _),
    ):
        return variable.header.time_axis


def lateness(recipe: Recipe, dataset: DatasetManifest) -> str | None:
    """Describe a source that still answers but has stopped adding months.

    A record that has reached the end of its `years` is never late.

    Parameters
    ----------
    recipe
        The source's recipe. Its `overdue_days` applies only to the provider's own files, and the
        source's setting overrides it.
    dataset
        The latest release.

    Returns
    -------
    str or None
        A clause that says how late the record is, or None if it is not late.
    """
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
