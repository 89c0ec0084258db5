"""The Met Office's HadISST1. The reader masks its undeclared code for ice, -1000."""

from tradewind_recipes import ranges
from tradewind_recipes.recipe import Recipe


class HadISST(Recipe):
    """Monthly SST from 1870, in one gzipped file. Cells under ice are missing."""

    title = "HadISST1"
    licence = "UK Non-Commercial Government Licence v2"
    commercial_use = False
    citation = "Rayner et al. (2003), J. Geophys. Res. 108, 4407, doi:10.1029/2002JD002670"
    url = "https://www.metoffice.gov.uk/hadobs/hadisst/data/HadISST_sst.nc.gz"
    variable = "sst"
    limits = ranges.SST
    first_year = 1870
    overdue_days = 180


RECIPES = {"hadisst": HadISST}
