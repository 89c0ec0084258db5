"""The annual effective radiative forcing of the Indicators of Global Climate Change."""

from collections.abc import Iterator
from contextlib import contextmanager

import xarray as xr

from tradewind_recipes.recipe import Recipe
from tradewind_recipes.tables import annual_series


class Forcing(Recipe):
    """Total annual forcing in W m-2. Each edition revises the past, so the URL names one."""

    title = "Effective radiative forcing, Indicators of Global Climate Change"
    licence = "CC BY 4.0"
    citation = "Forster et al. (2025), Earth Syst. Sci. Data 17, doi:10.5194/essd-17-2641-2025"
    url = (
        "https://raw.githubusercontent.com/ClimateIndicator/data/v2025.06.11/data/"
        "effective_radiative_forcing/ERF_best_aggregates_1750-2024.csv"
    )
    variable = "total"
    limits = (-20.0, 20.0)

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        yield annual_series(path, str(self.source.variable or self.variable), "W m-2")


RECIPES = {"forcing": Forcing}
