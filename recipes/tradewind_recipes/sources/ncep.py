"""500 hPa height of the NCEP/NCAR reanalysis, from NOAA PSL. It ended in March 2026."""

from tradewind.sources import File
from tradewind_recipes import ranges, transfer
from tradewind_recipes.recipe import Recipe


class NCEPMonthly(Recipe):
    """Monthly means from 1948, taken from one file that holds all levels."""

    title = "NCEP/NCAR Reanalysis 1, monthly Z500"
    licence = "US government work"
    citation = "Kalnay et al. (1996), Bull. Amer. Meteor. Soc. 77, 437-471; data from NOAA PSL"
    url = (
        "https://downloads.psl.noaa.gov/Datasets/ncep.reanalysis/Monthlies/pressure/hgt.mon.mean.nc"
    )
    variable = "hgt"
    select = {"level": 500}
    first_year = 1948
    limits = ranges.Z500


class NCEPDaily(NCEPMonthly):
    """Daily means from 1948, taken from yearly files that hold all levels."""

    title = "NCEP/NCAR Reanalysis 1, daily Z500"
    url = "https://downloads.psl.noaa.gov/Datasets/ncep.reanalysis/Dailies/pressure/"
    bulky = True

    def discover(self, address: str) -> list[File]:
        listed = transfer.listing(address, r"hgt\.(\d{4})\.nc")
        return [file for name, file in listed if self.wants(int(name[1]))]


RECIPES = {"ncep-z500": NCEPDaily, "ncep-z500-monthly": NCEPMonthly}
