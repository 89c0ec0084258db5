"""The months that a dataset will hold, as far as they can be known without a download."""

from contextlib import nullcontext
from pathlib import Path
from threading import Lock

import numpy as np

from tradewind import limits
from tradewind.climate.calendars import Dates
from tradewind.climate.files import is_zarr, local_copy, reading
from tradewind.climate.time_axis import TimeAxis
from tradewind.climate.timeline import join
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind_recipes import guards
from tradewind_recipes.periods import this_month
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.staging import Staged
from tradewind_recipes.update import Survey

_MOST_FILES = 500
_MOST_PACKED_BYTES = 100e6
_OPENING = Lock()
"""The NetCDF library takes one thread at a time."""


def expected(found: Survey) -> Dates | None:
    """Return the most that an ingest can give, or None if nothing is known.

    The time axes of local files and of Zarr stores are read. Other sources are bounded by their
    `years`, by the product's first year and by today.
    """
    recipe, urls = found.recipe, list(found.files)
    if _is_quick_to_open(recipe, urls):
        stamps = [_stamps(recipe, url) for url in urls]
        line = join(stamps, [redact(url) for url in urls], recipe.source.years)
        return Dates(recipe.ingest.name, np.unique(guards.months(line)), line.frequency == "yr")
    if not (recipe.source.years or (recipe.from_provider and recipe.first_year)):
        return None
    first, last = recipe.source.years or (0, limits.YEARS.most)
    start, stop = first * 12, (last + 1) * 12
    if recipe.from_provider and recipe.first_year:
        start, stop = max(start, recipe.first_year * 12), min(stop, this_month() + 1)
    if start >= stop:
        raise TradewindError(f"{recipe.title} holds none of its `years`. Change them.")
    return Dates(recipe.ingest.name, np.arange(start, stop), annual=False)


def _is_quick_to_open(recipe: Recipe, urls: list[str]) -> bool:
    """A bulky recipe may compute as it opens a file. CMIP6 runs were chosen for their years."""
    if recipe.bulky or recipe.archives or recipe.ingest.located or len(urls) > _MOST_FILES:
        return False
    if any("://" in url and not is_zarr(url) for url in urls):
        return False
    packed = (Path(url).stat().st_size for url in urls if url.endswith((".gz", ".zip", ".bz2")))
    return sum(packed) <= _MOST_PACKED_BYTES


def _stamps(recipe: Recipe, url: str) -> TimeAxis:
    label = redact(url)
    with (
        reading(label),
        nullcontext(url) if is_zarr(url) else local_copy(url) as path,
        _OPENING,
        Staged(label, None, None, path).open(recipe) as (piece, _),
    ):
        return piece.header.stamps
