"""NOAA's monthly index of the Pacific Decadal Oscillation, from ERSST v5."""

from collections.abc import Iterator
from contextlib import contextmanager

import xarray as xr

from tradewind_recipes.recipe import Recipe
from tradewind_recipes.tables import monthly_series


class PDO(Recipe):
    """The dimensionless index, from a text table with a row for each year."""

    title = "NOAA NCEI PDO index"
    licence = "US government work"
    citation = "NOAA NCEI; Mantua et al. (1997), Bull. Amer. Meteor. Soc. 78, 1069-1079"
    url = "https://www.ncei.noaa.gov/pub/data/cmb/ersst/v5/index/ersst.v5.pdo.dat"
    variable = "pdo"
    limits = (-8.0, 8.0)
    first_year = 1850
    overdue_days = 120

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        yield monthly_series(path, "pdo", "1", missing=99.99)


RECIPES = {"pdo": PDO}
