"""Daily 500 hPa height from ERA-20C: a GRIB file a month, 3-hourly on all levels.

NCAR's server can cut one level out of them, which is a twentieth of the download.
"""

import calendar
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from urllib.parse import urlencode

import xarray as xr
from pydantic import Field

from tradewind.climate.files import is_netcdf
from tradewind.errors import TradewindError, missing_extra
from tradewind.settings import Settings
from tradewind.sources import File
from tradewind_recipes import ranges, retries, thredds, transfer
from tradewind_recipes.periods import daily_means, monthly_file
from tradewind_recipes.recipe import Recipe

_GRIB = (".grb", ".grib", ".grb1", ".grib1", ".grb2", ".grib2")
_MONTHS = range(1900 * 12, 2011 * 12)
_FIELD = "Geopotential_isobaric"
"""The subset service's name for `z`."""
_YEAR_OF_FILES = (
    "/ncss/grid/aggregations/g/d626000/6/"
    "ERA_20th_Century_3_hourly_atmospheric_isobaric_analysis-{year}"
)
_SUBSET_BYTES_A_DAY = 8 * 160 * 320 * 4

_log = logging.getLogger(__name__)


class Subset(File):
    """A month's file, of which the server is asked for one level on some days."""

    days: tuple[date, date]


class _Options(Settings):
    path: str = Field(
        "{decade}/e20c.oper.an.pl.3hr.128_129_z.regn80sc."
        "{year}{month}0100_{year}{month}{last_day}21.grb",
        pattern=r"^([^{}]|\{(decade|year|month|last_day)\})+$",
    )
    """The path of a month's file under `url`.

    It may hold `{decade}`, `{year}`, `{month}` and `{last_day}`.
    """
    subset: bool = True
    """Whether to ask a THREDDS server for the one level, in place of files with all 37."""


class ERA20C(Recipe):
    """Daily means for 1900-2010. A user's files may also be NetCDF, daily or more frequent."""

    title = "ERA-20C, daily Z500"
    licence = "ECMWF terms; check before redistribution"
    commercial_use = False
    citation = "Poli et al. (2016), J. Climate 29, 4083-4097, doi:10.1175/JCLI-D-15-0556.1"
    url = "https://tds.gdex.ucar.edu/thredds/fileServer/files/g/d626000/e20c.oper.an.pl.3hr/"
    variable = "z"
    select = {"level": 500}
    limits = ranges.Z500
    first_year = 1900
    bulky = True
    Options = _Options

    def problems(self) -> list[str]:
        grib = self.from_provider or any(url.lower().endswith(_GRIB) for url in self.source.files)
        return super().problems() + (missing_extra("cfgrib", "grib") if grib else [])

    def discover(self, address: str) -> list[File]:
        path, months = self.options.path, [month for month in _MONTHS if self.wants(month // 12)]
        files = [monthly_file(address, path, month) for month in months]
        own_field = self.source.variable in (None, self.variable)
        if not (self.options.subset and own_field and thredds.is_file_server(address)):
            return files
        firsts = (date(month // 12, month % 12 + 1, 1) for month in months)
        return [
            _subset(file, first, calendar.monthrange(first.year, first.month)[1])
            for file, first in zip(files, firsts, strict=True)
        ]

    def sample(self, files: list[File]) -> File:
        """Return the first two days of the last month, if the server subsets."""
        last = files[-1]
        return _subset(last, last.days[0], 2) if isinstance(last, Subset) else super().sample(files)

    def fetch(self, file: File, target: Path) -> None:
        """Download one level as NetCDF, or the complete file from a server that refuses that."""
        if isinstance(file, Subset):
            if any(_download_subset(url, target) for url in self._subset_urls(file)):
                return
            _log.warning("The server refuses to subset, so all of %s is fetched.", target.name)
        super().fetch(file, target)

    def _subset_urls(self, file: Subset) -> list[str]:
        """Address the subset in NCAR's aggregation, which is indexed, and in the file itself."""
        (first, last), (server, _, path) = file.days, file.url.partition(thredds.FILE_SERVER)
        query = {"var": _FIELD, "vertCoord": self._level, "accept": "netcdf3"}
        query |= {"time_start": f"{first}T00:00:00Z", "time_end": f"{last}T21:00:00Z"}
        datasets = (_YEAR_OF_FILES.format(year=first.year), f"/ncss/grid/{path}")
        return [f"{server}{d}{'&' if '?' in d else '?'}{urlencode(query)}" for d in datasets]

    @property
    def _level(self) -> int:
        return int(self.selection["level"])

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        if name.lower().endswith(_GRIB) and not is_netcdf(path):
            with self._open_grib(path) as dataset:
                yield self.mend(dataset, name)
        else:
            with super().open(path, name) as dataset:
                yield dataset

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        if _FIELD in dataset and self.source.variable != _FIELD:
            dataset = dataset.rename({_FIELD: "z"}).drop_vars("reftime", errors="ignore")
        return daily_means(dataset, self)

    def _open_grib(self, path: str) -> xr.Dataset:
        if problems := missing_extra("cfgrib", "grib"):
            raise TradewindError(problems[0])
        from eccodes import CodesInternalError

        keys = {"typeOfLevel": "isobaricInhPa", "level": self._level}
        try:
            # The empty `indexpath` stops cfgrib from writing an index file beside the input.
            return xr.open_dataset(
                path, engine="cfgrib", filter_by_keys=keys, indexpath="", errors="raise"
            )
        except (CodesInternalError, EOFError) as error:
            raise TradewindError(
                f"is not a complete GRIB file ({type(error).__name__}). "
                "If it is truncated or an error page, fetch it again."
            ) from None


def _subset(file: File, first: date, days: int) -> Subset:
    size = days * _SUBSET_BYTES_A_DAY
    return Subset(url=file.url, size=size, days=(first, first.replace(day=days)))


def _download_subset(url: str, target: Path) -> bool:
    """Return False if the server refuses. An outage is an error, and no cause for a terabyte."""
    try:
        transfer.download(File(url=url), target)
    except retries.RefusedError:
        return False
    except TradewindError as error:
        remedy = "To download the complete files, set `options: {subset: false}`."
        raise TradewindError(f"{error} {remedy}") from None
    return True


RECIPES = {"era20c-z500": ERA20C}
