"""NOAA's Extended Reconstructed SST, as PSL's one file or NCEI's folder with a file a month."""

import re
from typing import ClassVar

import numpy as np
import xarray as xr

from tradewind.climate.time_axis import decode
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind_recipes import ranges, transfer
from tradewind_recipes.periods import dated
from tradewind_recipes.recipe import Recipe

_MONTHLY = r"ersst\.v{}\.(\d{{4}})(\d\d)\.nc"
_VERSION = re.compile(r"(?:ersst[\W_]*|^version )v?(\d)(?!\d)", re.IGNORECASE)


class ERSSTv5(Recipe):
    """Monthly SST from 1854. Files of another ERSST version are rejected."""

    title = "ERSST v5"
    licence = "unrestricted"
    citation = "Huang et al. (2017), J. Climate 30, 8179-8205, doi:10.1175/JCLI-D-16-0836.1"
    url = "https://downloads.psl.noaa.gov/Datasets/noaa.ersst.v5/sst.mnmean.nc"
    variable = "sst"
    limits = ranges.SST
    overdue_days = 120
    edition: ClassVar[int] = 5
    first_year: ClassVar[int] = 1854

    def discover(self, address: str) -> list[File]:
        """Treat an address that does not end in `.nc` as a folder of monthly files, like NCEI's."""
        if redact(address).endswith(".nc"):
            return super().discover(address)
        listed = transfer.listing(address, _MONTHLY.format(self.edition))
        return [file for match, file in listed if self.wants(int(match[1]))]

    def files(self) -> list[File]:
        """Also check the version in the folder's name, because PSL's file names do not show it."""
        files = super().files()
        for url in (redact(file.url) for file in files):
            if found := re.search(r"noaa\.(ersst\.v\d)/", url):
                self._refuse_other_version(found[1], f"{url}: ")
        return files

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        """Check the version, and date NCEI's files by name, as they mix calendars and epochs."""
        for label in (name, *(dataset.attrs.get(key) for key in ("title", "product_version"))):
            self._refuse_other_version(str(label))
        if month := re.fullmatch(_MONTHLY.format(self.edition), name):
            dataset = dated(dataset, np.array([int(month[1]) * 12 + int(month[2]) - 1]))
        if "time" in dataset and decode(dataset.time).months.min() < self.first_year * 12:
            raise TradewindError(
                f"it starts before {self.first_year}, so it is not {self.title}. "
                "Use the recipe of its own version."
            )
        return dataset

    def _refuse_other_version(self, label: str, prefix: str = "") -> None:
        if (found := _VERSION.search(label)) and int(found[1]) != self.edition:
            raise TradewindError(
                f"{prefix}it is ERSST v{found[1]}, not v{self.edition}, and versions are never "
                "spliced. Give it a source of its own."
            )


class ERSSTv6(ERSSTv5):
    """Monthly SST from 1850, in the same layouts as version 5."""

    title = "ERSST v6"
    citation = "Huang et al. (2025), Extended Reconstructed SST, Version 6, J. Climate 38"
    url = "https://downloads.psl.noaa.gov/Datasets/noaa.ersst.v6/sst.mnmean.nc"
    edition = 6
    first_year = 1850


RECIPES = {"ersstv5": ERSSTv5, "ersstv6": ERSSTv6}
