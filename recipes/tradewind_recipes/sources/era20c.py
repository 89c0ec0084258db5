"""Daily 500 hPa height from ERA-20C: a GRIB file a month, 3-hourly on all levels."""

from collections.abc import Iterator
from contextlib import contextmanager

import xarray as xr
from pydantic import Field

from tradewind.errors import TradewindError, missing_extra
from tradewind.settings import Settings
from tradewind.sources import File
from tradewind_recipes import ranges
from tradewind_recipes.periods import daily_means, monthly_file
from tradewind_recipes.recipe import Recipe

_GRIB = (".grb", ".grib", ".grb1", ".grib1", ".grb2", ".grib2")
_MONTHS = range(1900 * 12, 2011 * 12)


class _Options(Settings):
    path: str = Field(
        "{decade}/e20c.oper.an.pl.3hr.128_129_z.regn80sc."
        "{year}{month}0100_{year}{month}{last_day}21.grb",
        pattern=r"^([^{}]|\{(decade|year|month|last_day)\})+$",
    )
    """The path of a month's file under `url`."""


class ERA20C(Recipe):
    """Daily means for 1900-2010. A user's files may also be NetCDF, daily or more frequent."""

    title = "ERA-20C, daily Z500"
    licence = "ECMWF terms; check before redistribution"
    commercial_use = False
    citation = "Poli et al. (2016), J. Climate 29, 4083-4097, doi:10.1175/JCLI-D-15-0556.1"
    url = "https://tds.gdex.ucar.edu/thredds/fileServer/files/d626000/e20c.oper.an.pl.3hr/"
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
        path = self.options.path
        return [monthly_file(address, path, month) for month in _MONTHS if self.wants(month // 12)]

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        if name.lower().endswith(_GRIB):
            with self._open_grib(path) as dataset:
                yield self.mend(dataset, name)
        else:
            with super().open(path, name) as dataset:
                yield dataset

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        return daily_means(dataset, self)

    def _open_grib(self, path: str) -> xr.Dataset:
        if problems := missing_extra("cfgrib", "grib"):
            raise TradewindError(problems[0])
        from eccodes import CodesInternalError

        level = int({**self.select, **self.source.select}["level"])
        keys = {"typeOfLevel": "isobaricInhPa", "level": level}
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


RECIPES = {"era20c-z500": ERA20C}
