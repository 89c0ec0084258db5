"""JRA-3Q monthly mean 2 m temperature, from NCAR's THREDDS server."""

from tradewind.sources import File
from tradewind_recipes import ranges, transfer
from tradewind_recipes.periods import monthly_file, this_month
from tradewind_recipes.recipe import Recipe

_FIRST_MONTH = 1947 * 12 + 8
_NAME = (
    "{year}{month}/jra3q-ms-mn.anl_surf125.0_0_0.tmp2m-hgt-an-ll125-mn."
    "{year}{month}0100_{year}{month}{last_day}18.nc"
)


class JRA3Q(Recipe):
    """One file for each month from September 1947, stored on the global grid."""

    title = "JRA-3Q"
    licence = "CC BY-NC-SA 4.0"
    commercial_use = False
    citation = "Kosaka et al. (2024), J. Meteor. Soc. Japan 102, 49-109, doi:10.2151/jmsj.2024-004"
    url = "https://tds.gdex.ucar.edu/thredds/fileServer/files/d640002/anl_surf125/"
    variable = "tmp2m-hgt-an-ll125-mn"
    stamps = "start"
    first_year = _FIRST_MONTH // 12
    overdue_days = 120
    grid = "global"
    limits = ranges.AIR_TEMPERATURE
    bulky = True

    def discover(self, address: str) -> list[File]:
        """Find the newest month by probing backward from today, as the server has no listing."""
        months = (month for month in range(_FIRST_MONTH, this_month()) if self.wants(month // 12))
        files = [monthly_file(address, _NAME, month) for month in months]
        if files:
            transfer.describe(files[0].url)  # a wrong address fails here, at once
        while files and not transfer.exists(files[-1].url):
            files.pop()
        return files


RECIPES = {"jra-3q": JRA3Q}
