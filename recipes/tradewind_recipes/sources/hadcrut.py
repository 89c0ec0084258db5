"""The HadCRUT5 analysis: its ensemble mean, and its 200 members in zips of ten."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import xarray as xr
from pydantic import Field

from tradewind.errors import TradewindError
from tradewind.settings import Settings
from tradewind.sources import File, Ingest
from tradewind.urls import file_name
from tradewind_recipes import ranges
from tradewind_recipes.recipe import Recipe

_ZIP = re.compile(r"\.(\d+)_to_(\d+)_netcdf\.zip$")
_MEMBER = re.compile(r"\.anomalies\.(\d+)\.nc$")


class _Options(Settings):
    version: str = Field("5.2.0.0", pattern=r"^5(\.\d+){3}$")
    """The version of HadCRUT5. A later one has other values, and is not adopted automatically."""


class _MemberOptions(_Options):
    members: int = Field(200, ge=1, le=200)
    """The number of members to ingest, starting from the first."""
    member: int | None = Field(None, ge=1, le=200)
    """A single member to ingest instead."""


class HadCRUT5(Recipe):
    """The ensemble mean of the monthly temperature anomalies, from 1850."""

    title = "HadCRUT5 analysis"
    licence = "Open Government Licence v3; British Crown Copyright, Met Office"
    citation = "Morice et al. (2021), JGR Atmospheres 126, doi:10.1029/2019JD032361"
    url = "https://www.metoffice.gov.uk/hadobs/hadcrut5/data/"
    variable = "tas_mean"
    limits = ranges.MONTHLY_ANOMALY
    first_year = 1850
    overdue_days = 180
    Options: ClassVar[type[Settings]] = _Options

    def discover(self, address: str) -> list[File]:
        return [self._file(address, "ensemble_mean.nc")]

    def _file(self, address: str, ending: str) -> File:
        product = f"HadCRUT.{self.options.version}"
        folder = f"{address.rstrip('/')}/{product}/analysis"
        return File(url=f"{folder}/{product}.analysis.anomalies.{ending}")


class HadCRUT5Members(HadCRUT5):
    """Yields one dataset for each member. One download serves the ten members in a zip."""

    title = "HadCRUT5 analysis member"
    variable = "tas"
    bulky = archives = True
    merge_dims = ("member",)
    Options = _MemberOptions

    def parts(self) -> list[Ingest]:
        if self.options.member:
            return [self.ingest]
        return [self._member(member) for member in range(1, self.options.members + 1)]

    def sharers(self) -> list[Ingest]:
        if "/" not in self.ingest.name or not self.from_provider:
            return [self.ingest]
        return [self._member(member) for member in self._members_in_zip()]

    def discover(self, address: str) -> list[File]:
        members = self._members_in_zip()
        return [self._file(address, f"{members[0]}_to_{members[-1]}_netcdf.zip")]

    def files(self) -> list[File]:
        """List the zips or unpacked files whose names cover this member."""
        member = self._member_number()
        if not (files := [file for file in super().files() if _holds(file_name(file.url), member)]):
            raise TradewindError(
                f"no file is named for member {member}. Keep the provider's names, "
                "or lower the option `members`."
            )
        return files

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        member = self._member_number()
        with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
            if _ZIP.search(name):
                path = _unzip(path, member, folder)
            with super().open(path, name) as dataset:
                if "realization" in dataset and dataset.realization.item() != member:
                    raise TradewindError(f"its realization is not {member}. Fetch it again.")
                yield dataset

    def _member_number(self) -> int:
        if not self.options.member:
            raise TradewindError("it has several members. Ingest each part, or set `member`.")
        return int(self.options.member)

    def _members_in_zip(self) -> range:
        first = (self._member_number() - 1) // 10 * 10 + 1
        return range(first, first + 10)

    def _member(self, member: int) -> Ingest:
        return self.part(str(member), options={"version": self.options.version, "member": member})


def _holds(name: str, member: int) -> bool:
    found = _ZIP.search(name) or _MEMBER.search(name)
    return bool(found and int(found[1]) <= member <= int(found.groups()[-1]))


def _unzip(path: str, member: int, folder: str) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if _holds(name, member):
                    return archive.extract(name, folder)
    except zipfile.BadZipFile as error:
        raise TradewindError(f"is not a complete zip file ({error}). Fetch it again.") from None
    raise TradewindError(f"holds no member {member}. Fetch it again.")


RECIPES = {"hadcrut5": HadCRUT5, "hadcrut5-members": HadCRUT5Members}
