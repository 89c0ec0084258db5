"""ERA5's daily 500 hPa height from WeatherBench 2's public Zarr store, which needs no login."""

from tradewind.sources import File
from tradewind_recipes import ranges, transfer
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.sources.era5 import ERA5


class WeatherBench2Z500(Recipe):
    """Daily means on a 1.5-degree grid, from 1959 to 10 January 2023."""

    title = "ERA5, daily Z500, from WeatherBench 2"
    licence = ERA5.licence
    citation = f"{ERA5.citation}; Rasp et al. (2024), WeatherBench 2, doi:10.1029/2023MS004019"
    url = (
        "https://storage.googleapis.com/weatherbench2/datasets/era5_daily/"
        "1959-2023_01_10-1h-240x121_equiangular_with_poles_conservative.zarr"
    )
    variable = "geopotential"
    select = {"level": 500}
    stamps = "start"
    limits = ranges.Z500
    first_year = 1959

    def discover(self, address: str) -> list[File]:
        """Return the store with a fixed revision, because it is finished."""
        return [transfer.Versioned(url=address, revision="final")]


RECIPES = {"era5-z500-weatherbench2": WeatherBench2Z500}
