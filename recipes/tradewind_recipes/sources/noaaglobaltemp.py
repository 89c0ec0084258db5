"""NOAAGlobalTemp anomalies. The file's name ends in the time of its creation."""

from tradewind.sources import File
from tradewind_recipes import ranges, transfer
from tradewind_recipes.recipe import Recipe

_NAME = r"NOAAGlobalTemp_v[\d.]+_gridded_s\d{6}_e(\d{6})_c(\w+)\.nc"


class NOAAGlobalTemp(Recipe):
    """Monthly temperature anomalies from 1850, in one file whose name changes with each update."""

    title = "NOAAGlobalTemp v6"
    licence = "US government work"
    citation = "Huang et al., NOAAGlobalTemp Version 6.1, NOAA NCEI, doi:10.25921/vvaa-wq11"
    url = "https://www.ncei.noaa.gov/data/noaa-global-surface-temperature/v6.1/access/gridded/"
    variable = "anom"
    stamps = "start"
    limits = ranges.MONTHLY_ANOMALY
    first_year = 1850
    overdue_days = 120

    def discover(self, address: str) -> list[File]:
        """Return the file that ends latest and, among those, was created last."""
        return [max(transfer.listing(address, _NAME), key=lambda found: found[0].groups())[1]]


RECIPES = {"noaaglobaltemp": NOAAGlobalTemp}
