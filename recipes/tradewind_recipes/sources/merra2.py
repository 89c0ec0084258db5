"""MERRA-2 monthly mean 2 m temperature."""

import re

from tradewind.sources import File
from tradewind.urls import file_name
from tradewind_recipes import ranges
from tradewind_recipes.earthdata import EarthdataRecipe

_NAME = r"MERRA2_\d{3}\.tavgM_2d_slv_Nx\.((\d{4})\d\d)\.nc4"


class MERRA2(EarthdataRecipe):
    """One file for each month from 1980, stored on the global grid. It needs an Earthdata login."""

    title = "MERRA-2"
    licence = "CC BY 4.0"
    citation = "Gelaro et al. (2017), J. Climate 30, 5419-5454, doi:10.1175/JCLI-D-16-0758.1"
    collection = {"short_name": "M2TMNXSLV", "version": "5.12.4"}
    variable = "T2M"
    stamps = "start"
    first_year = 1980
    overdue_days = 120
    grid = "global"
    limits = ranges.AIR_TEMPERATURE
    bulky = True

    def discover(self, address: str) -> list[File]:
        return [file for name, file in self.granules(address, _NAME) if self.wants(int(name[2]))]

    def files(self) -> list[File]:
        """Keep the highest stream number of each month, which is the latest reprocessing."""
        chosen = {}
        for file in sorted(super().files(), key=lambda file: file_name(file.url)):
            name = re.fullmatch(_NAME, file_name(file.url))
            chosen[name[1] if name else file.url] = file
        return list(chosen.values())


RECIPES = {"merra-2": MERRA2}
