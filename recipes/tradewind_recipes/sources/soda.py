"""SODA 3.3.2 monthly means, cut to the same upper equatorial Pacific region as the models."""

import re

import numpy as np
import xarray as xr

from tradewind.errors import TradewindError
from tradewind.sources import File, Ingest
from tradewind_recipes.periods import dated
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.sources.cmip6 import cut_to_equatorial_pacific

VARIABLES = ("temp", "u", "v", "wt", "taux", "net_heating")
"""The fields that the Bjerknes index needs."""
_YEARS = range(1980, 2020)


class SODA(Recipe):
    """Yields one dataset for each variable, for 1980-2019. One yearly file serves them all."""

    title = "SODA 3.3.2"
    licence = "not stated"
    commercial_use = False
    citation = "Carton et al. (2018), J. Climate 31, 6967-6983, doi:10.1175/JCLI-D-18-0149.1"
    url = "https://dsrs.atmos.umd.edu/DATA/soda3.3.2/REGRIDED/ocean/"
    first_year = _YEARS.start
    bulky = True
    merge_dims = ("variable",)

    def parts(self) -> list[Ingest]:
        return [self.ingest] if self.source.variable else self._each_variable()

    def sharers(self) -> list[Ingest]:
        return self._each_variable() if "/" in self.ingest.name else [self.ingest]

    def discover(self, address: str) -> list[File]:
        names = (f"soda3.3.2_mn_ocean_reg_{year}.nc" for year in filter(self.wants, _YEARS))
        return [File(url=f"{address.rstrip('/')}/{name}") for name in names]

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        if "_5dy_" in name:
            raise TradewindError("holds 5-day means. Use the monthly files, with _mn_ in the name.")
        if "hflux_total" in dataset and "net_heating" not in dataset:
            dataset = dataset.rename(hflux_total="net_heating")
        if year := re.search(r"_mn_ocean_reg_(\d{4})\.nc", name):
            if dataset.sizes.get("time") != 12:
                raise TradewindError("does not hold twelve months. Fetch it again.")
            dataset = dated(dataset, int(year[1]) * 12 + np.arange(12))
        return cut_to_equatorial_pacific(dataset, self.source.variable)

    def _each_variable(self) -> list[Ingest]:
        return [self.part(variable, variable=variable) for variable in VARIABLES]


RECIPES = {"soda": SODA}
