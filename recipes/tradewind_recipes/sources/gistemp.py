"""NASA's GISTEMP land-ocean temperature anomalies."""

from tradewind_recipes import ranges
from tradewind_recipes.recipe import Recipe


class GISTEMP(Recipe):
    """Monthly anomalies from 1880, in one gzipped file."""

    title = "GISTEMP v4"
    licence = "US government work"
    citation = "GISTEMP Team; Lenssen et al. (2019), JGR Atmospheres, doi:10.1029/2018JD029522"
    url = "https://data.giss.nasa.gov/pub/gistemp/gistemp1200_GHCNv4_ERSSTv5.nc.gz"
    variable = "tempanomaly"
    limits = ranges.MONTHLY_ANOMALY
    first_year = 1880
    overdue_days = 120


RECIPES = {"gistemp": GISTEMP}
