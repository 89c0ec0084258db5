"""Berkeley Earth's land and ocean anomalies: the live product, and the one that ended in 2024."""

from typing import ClassVar

import xarray as xr

from tradewind.errors import TradewindError
from tradewind_recipes import ranges
from tradewind_recipes.recipe import Recipe


class BerkeleyEarth(Recipe):
    """Monthly temperature anomalies on a 1-degree grid, from the product that is still updated."""

    title = "Berkeley Earth, high-resolution method"
    licence = "CC BY-NC 4.0"
    commercial_use = False
    citation = "Berkeley Earth; Rohde and Hausfather (2020), doi:10.5194/essd-12-3469-2020"
    url = (
        "https://storage.googleapis.com/berkeley-earth-temperature-hr/global/gridded/"
        "Global_TAVG_Gridded_1deg.nc"
    )
    variable = "temperature"
    limits = ranges.MONTHLY_ANOMALY
    first_year = 1850
    overdue_days: ClassVar[int | None] = 180
    other: ClassVar[tuple[str, str]] = ("Land_and_Ocean_", "berkeley-earth-2024")
    """The file name prefix and the recipe of the other product, which uses another method."""

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        prefix, recipe = self.other
        if name.startswith(prefix):
            raise TradewindError(
                f"it belongs to Berkeley Earth's other product. Use the recipe {recipe}."
            )
        return dataset


class BerkeleyEarth2024(BerkeleyEarth):
    """Monthly temperature anomalies from the earlier method, which is no longer updated."""

    title = "Berkeley Earth, ended in 2024"
    url = (
        "https://berkeley-earth-temperature.s3.us-west-1.amazonaws.com/Global/Gridded/"
        "Land_and_Ocean_LatLong1.nc"
    )
    overdue_days = None
    other = ("Global_TAVG_Gridded", "berkeley-earth")


RECIPES = {"berkeley-earth": BerkeleyEarth, "berkeley-earth-2024": BerkeleyEarth2024}
