"""The Japan Meteorological Agency's COBE-SST2, from NOAA PSL."""

from tradewind_recipes import ranges
from tradewind_recipes.recipe import Recipe


class COBESST2(Recipe):
    """Monthly SST from 1850, in one file."""

    title = "COBE-SST2"
    licence = "not stated; credit JMA and NOAA PSL"
    commercial_use = False
    citation = "Hirahara et al. (2014), J. Climate 27, 57-75, doi:10.1175/JCLI-D-12-00837.1"
    url = "https://downloads.psl.noaa.gov/Datasets/COBE2/sst.mon.mean.nc"
    variable = "sst"
    first_year = 1850
    limits = ranges.SST


RECIPES = {"cobe-sst2": COBESST2}
