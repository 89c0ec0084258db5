"""CMIP6 output: NetCDF files, Zarr stores, or tables of annual global-mean fluxes."""

from collections.abc import Iterator
from contextlib import contextmanager

import xarray as xr

from tradewind_recipes.recipe import Recipe
from tradewind_recipes.tables import annual_series


class CMIP6(Recipe):
    title = "CMIP6"
    licence = "CC BY 4.0, or CC0 for some models"
    citation = "Eyring et al. (2016), Geosci. Model Dev. 9, doi:10.5194/gmd-9-1937-2016"

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        if name.lower().endswith(".csv"):
            yield annual_series(path, str(self.source.variable), "W m-2")
        else:
            with super().open(path, name) as dataset:
                yield dataset


RECIPES = {"cmip6": CMIP6}
