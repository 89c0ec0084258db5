"""CMIP6 output: NetCDF files, Zarr stores, or tables of annual global-mean fluxes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import xarray as xr

from tradewind.climate import axes, time_axis
from tradewind.climate.calendars import name_months
from tradewind.cmip6 import CITATION
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.settings import Settings
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind.urls import file_name
from tradewind_recipes.cmip6 import equatorial
from tradewind_recipes.cmip6.offers import stated_months
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.tables import annual_series


def is_table(name: str) -> bool:
    return name.lower().endswith(".csv")


def held_months(dataset: xr.Dataset, variable: str | None) -> np.ndarray:
    """The month of each time step, counted from January of year 0."""
    time = axes.find_time(dataset[axes.choose_variable(dataset, variable, ())])
    if time is None or not time.size:
        raise TradewindError("has no time steps. Give a file with dated steps.")
    return time_axis.decode(time, axes.find_time_bounds(dataset, time)).months


class Cut(Settings):
    equatorial: bool = False
    """Keep the upper equatorial Pacific only."""


class CMIP6(Recipe):
    title = "CMIP6"
    licence = "CC BY 4.0, or CC0 for some models"
    citation = CITATION
    Options = Cut

    def fingerprint(self, file: File) -> str | None:
        """A published version never changes, so a store that is named for one is not asked."""
        if re.search(r"://.*/v\d{8}/$", file.url):
            return digest(redact(file.url))
        return super().fingerprint(file)

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        if is_table(name):
            yield annual_series(path, str(self.source.variable), "W m-2")
        else:
            with super().open(path, name) as dataset:
                yield dataset

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        if any(file.checksum and file_name(file.url) == name for file in self.ingest.located):
            self._confirm_stated_months(dataset, name)
        if self.options.equatorial:
            return equatorial.cut(dataset, axes.choose_variable(dataset, self.source.variable, ()))
        return dataset

    def _confirm_stated_months(self, dataset: xr.Dataset, name: str) -> None:
        """ESGF's files, the ones with checksums, were chosen for the months in their names."""
        held, stated = np.unique(held_months(dataset, self.source.variable)), stated_months(name)
        if not np.array_equal(held, stated):
            raise TradewindError(
                f"it holds {name_months(held)}, but its name says {name_months(stated)}. "
                "Add its version to `cmip6.exclude`."
            )


RECIPES = {"cmip6": CMIP6}
