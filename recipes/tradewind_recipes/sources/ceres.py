"""CERES EBAF net flux at the top of the atmosphere, positive downward."""

from tradewind.sources import File
from tradewind_recipes.earthdata import EarthdataRecipe

_NAME = r"CERES_EBAF-TOA_Edition[\d.]+_200003-(\d{6})\.nc"


class CERES(EarthdataRecipe):
    """By default, the area mean of the maps, weighted as for DEEP-C so that the records join.

    The provider's own mean, `gtoa_net_all_mon`, has geodetic weights and differs by about 0.2 W
    m-2.
    """

    title = "CERES EBAF-TOA Edition 4.2.1"
    licence = "NASA open data"
    citation = "Loeb et al. (2018), J. Climate 31, 895-918, doi:10.1175/JCLI-D-17-0208.1"
    collection = {"concept_id": "C3880497643-LARC_CLOUD"}
    variable = "toa_net_all_mon"
    first_year = 2000
    overdue_days = 240
    grid = "mean"
    limits = (-300.0, 300.0)

    def discover(self, address: str) -> list[File]:
        """Return the newest file. Each holds the entire record, and is named for its last month."""
        granules = sorted(self.granules(address, _NAME), key=lambda found: found[0][1])
        return [file for _, file in granules[-1:]]


RECIPES = {"ceres-ebaf": CERES}
