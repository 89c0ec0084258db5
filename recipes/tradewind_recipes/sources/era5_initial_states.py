"""The ERA5 fields that start DLESyM, from Google's public ARCO store, which needs no login."""

from datetime import date

import numpy as np
import xarray as xr
from pydantic import Field

from tradewind.climate import axes
from tradewind.errors import TradewindError
from tradewind.settings import Settings
from tradewind.sources import File, Ingest
from tradewind_recipes import transfer
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.sources.era5 import ERA5

FIELDS = {
    "z": ("geopotential", [250, 300, 500, 700, 1000]),
    "t850": ("temperature", [850]),
    "t2m": ("2m_temperature", []),
    "tcwv": ("total_column_water_vapour", []),
    "u10m": ("10m_u_component_of_wind", []),
    "v10m": ("10m_v_component_of_wind", []),
    "sst": ("sea_surface_temperature", []),
    "ttr": ("top_net_thermal_radiation", []),
}
"""For each field, its name in the store and its levels in hPa."""
_OPTIONAL = ["ttr"]
"""Only one version of DLESyM reads this, so a store of your own may lack it."""
_LEADS = np.arange(-48, 1, 6).astype("timedelta64[h]")


class _Options(Settings):
    dates: tuple[date, ...] = Field(
        tuple(date(year, 1, 1) for year in range(1950, 1960)), min_length=1
    )
    """The dates of the initial states. Each state is the 48 hours up to 00 UTC of its date."""


class ERA5InitialStates(Recipe):
    """Yields one dataset for each date and field, named like `1950-01-01_z`."""

    title = "ERA5 initial state"
    licence = ERA5.licence
    citation = f"{ERA5.citation}; Carver and Merose (2023), ARCO-ERA5"
    url = (
        "https://storage.googleapis.com/gcp-public-data-arco-era5/ar/"
        "full_37-1h-0p25deg-chunk-1.zarr-v3/"
    )
    bulky = True
    merge_dims = ("state",)
    Options = _Options

    def problems(self) -> list[str]:
        if self.source.variable in (None, *FIELDS):
            return super().problems()
        return [*super().problems(), f"`variable` must be one of: {', '.join(FIELDS)}."]

    def parts(self) -> list[Ingest]:
        if "/" in self.ingest.name:
            return [self.ingest]
        usual = [field for field in FIELDS if field not in _OPTIONAL]
        return self._parts_of([self.source.variable] if self.source.variable else usual)

    def optional_parts(self) -> list[Ingest]:
        return [] if self.source.variable else self._parts_of(_OPTIONAL)

    def _parts_of(self, fields: list[str]) -> list[Ingest]:
        return [
            self.part(f"{day}_{field}", variable=field, options={"dates": [str(day)]})
            for day in dict.fromkeys(self.options.dates)
            for field in fields
        ]

    def discover(self, address: str) -> list[File]:
        """Return the store with a fixed revision, because only final data are read from it."""
        return [transfer.Versioned(url=address.rstrip("/") + "/", revision="final")]

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        (day, *others), short = self.options.dates, self.source.variable
        if others or not short:
            raise TradewindError("it has several dates or fields. Ingest each part.")
        if str(day) > dataset.attrs.get("valid_time_stop", str(day)):
            raise TradewindError(f"has no final data for {day}. Choose an earlier date.")
        stored, levels = FIELDS[short]
        field = dataset[axes.choose_variable(dataset, stored, ())]
        wanted = {"time": np.datetime64(day) + _LEADS} | ({"level": levels} if levels else {})
        try:
            state = xr.decode_cf(field.to_dataset(name=short)).sel(wanted)
        except KeyError:
            raise TradewindError(
                f"'{stored}' lacks a level or a 6-hourly step of the 48 hours up to {day}. "
                "Choose another date, or provide complete files."
            ) from None
        if levels:
            state = state.assign_coords(level=("level", levels, {"units": "hPa"}))
        return state.assign_attrs(dataset.attrs)


RECIPES = {"era5-initial-states": ERA5InitialStates}
