"""The CESM2 ensembles: the large ensemble, the Pacific pacemaker, and the prescribed ocean."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, ClassVar, Literal, Self

import xarray as xr
from pydantic import Field, StrictInt, model_validator

from tradewind.climate import axes
from tradewind.climate.files import is_zarr, reading
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.settings import Listed, Names, Settings
from tradewind.sources import File, Ingest
from tradewind.store.manifests import digest
from tradewind.urls import file_name
from tradewind_recipes import thredds, transfer
from tradewind_recipes.hybrid_levels import coefficients, height_at
from tradewind_recipes.recipe import Recipe

_MODEL = "Danabasoglu et al. (2020), J. Adv. Model. Earth Syst. 12, doi:10.1029/2019MS001916"
_LAST_HISTORICAL_YEAR = 2014
_GDEX = "https://tds.gdex.ucar.edu/thredds/fileServer/files"
_OTHER_COMPONENTS = ("ocn", "ice", "lnd", "rof", "glc", "wav", "cpl", "rest", "restarts", "logs")
_FREQUENCY = re.compile(r"(year|month|day|hour)_\d+")


class Ensemble(Settings):
    """The `options` of the pacemaker and GOGA ensembles."""

    first_ten: ClassVar[tuple[str, ...]] = tuple(f"ens{n:02}" for n in range(1, 11))
    label: ClassVar[str] = r"ens(0[1-9]|10)"

    members: Annotated[StrictInt, Field(ge=1, le=10)] | Names = 10
    """A number of members out of the first ten, or a list of labels.

    A label is like `r1i1001p1f1` for LENS2, and like `ens01` for the other ensembles.
    """
    variables: Annotated[tuple[Literal["z500", "sst"], ...], Field(min_length=1), Listed] = (
        "z500",
        "sst",
    )
    """The fields to ingest: `z500`, `sst` or both."""
    frequency: Literal["monthly", "daily"] = "monthly"
    """Whether `z500` is `monthly` or `daily`. `sst` is always monthly."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels of the requested members."""
        return self.first_ten[: self.members] if isinstance(self.members, int) else self.members

    @model_validator(mode="after")
    def _labels_exist(self) -> Self:
        for label in self.labels:
            if not re.fullmatch(self.label, label):
                raise ValueError(f"there is no member '{label}': write it like {self.first_ten[0]}")
        return self


class LargeEnsemble(Ensemble):
    """The `options` of LENS2.

    A label holds the member's number, the control year that it starts from, and its forcing.
    """

    first_ten = tuple(f"r{n + 1}i{1001 + 20 * n}p1f1" for n in range(10))
    label = r"r(\d\d?)i(1\d\d1)p1f[12]"


class CESM2(Recipe, ABC):
    """The base class of the ensembles, which yields one dataset for each member and variable.

    It reads CAM's time series, `CASE.cam.hN.VARIABLE.DATES.nc`. The reader takes each mean's date
    from its bounds, drops a time step of zero length, and masks an SST of 0 K.
    """

    licence = "UCAR terms of use for data, www.ucar.edu/terms-of-use/data"
    commercial_use = False
    merge_dims = ("member", "variable")
    Options = Ensemble

    @abstractmethod
    def case(self, member: str) -> str:
        """Return the ending that the names of a member's CESM cases share.

        Parameters
        ----------
        member
            The member's label, such as `ens01`.
        """

    def parts(self) -> list[Ingest]:
        parts = []
        for member in self.options.labels:
            for variable in self.options.variables:
                frequency = self.options.frequency if variable == "z500" else "monthly"
                options = {"members": [member], "variables": [variable], "frequency": frequency}
                parts.append(self.part(f"{member}/{variable}", variable=variable, options=options))
        return parts

    def files(self) -> list[File]:
        if found := [file for file in super().files() if self.is_wanted(file.url)]:
            return found
        member, variable, frequency = self._part
        raise TradewindError(
            f"no file holds {frequency} {variable} of {member} in the years asked for. Add files "
            f"named like CASE.{self.case(member)}.cam.h0.{variable.upper()}.DATES.nc, or "
            "ask for fewer `members` or `variables` in `options`."
        )

    def discover(self, address: str) -> list[File]:
        _, variable, frequency = self._part
        period, name = {"monthly": "month_1", "daily": "day_1"}[frequency], variable.upper()

        def may_hold_it(parent: str, folder: str) -> bool:
            if _FREQUENCY.fullmatch(folder):
                return folder == period
            return folder == name if parent == period else folder not in _OTHER_COMPONENTS

        if thredds.is_file_server(address):  # datasets differ in the folders above the series
            return thredds.walk(address, may_hold_it)
        folder = f"{address.rstrip('/')}/atm/proc/tseries/{period}/{name}"
        return [file for _, file in transfer.listing(folder, r".*\.nc")]

    def is_wanted(self, url: str) -> bool:
        """Return whether a file's name matches this member, variable, frequency and period.

        Parameters
        ----------
        url
            The file's path or URL.
        """
        member, variable, frequency = self._part
        date = r"(\d{4})\d\d" + (r"\d\d" if frequency == "daily" else "")
        name = rf".*\.{self.case(member)}\.cam\.h\d\.{variable.upper()}\.{date}-{date}\.nc"
        if not (dates := re.fullmatch(name, file_name(url))):
            return False
        # A day is stamped at its end, so 31 December may open the next year's file.
        return self._overlaps(int(dates[1]) - (frequency == "daily"), int(dates[2]))

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        if name.endswith(".nc") and axes.find_time_bounds(dataset, dataset["time"]) is None:
            raise TradewindError(
                "has no time bounds, and CESM dates a mean by its end. Keep `time_bnds` in it."
            )
        return dataset.rename({n: n.lower() for n in ("Z500", "SST") if n in dataset})

    @property
    def _part(self) -> tuple[str, str, str]:
        """The member, variable and frequency of one dataset."""
        options = self.options
        if len(options.labels) * len(options.variables) > 1:
            raise TradewindError(f"{self.ingest.name} is several datasets. Ingest each part.")
        return options.labels[0], options.variables[0], options.frequency

    def _overlaps(self, first: int, last: int) -> bool:
        return any(map(self.wants, range(first, last + 1)))


class Pacemaker(CESM2):
    """The coupled ensemble whose tropical Pacific SST follows observations."""

    title = "CESM2 Pacific pacemaker ensemble"
    citation = f"CESM2 Pacific Pacemaker Ensemble, doi:10.26024/gtrs-tf57; {_MODEL}"
    url = f"{_GDEX}/d651068/"

    def case(self, member: str) -> str:
        """Return a case name's ending, such as `pacemaker_pacific.001`.

        Parameters
        ----------
        member
            The member's label, such as `ens01`.
        """
        return f"pacemaker_pacific.0{member[-2:]}"


class GOGA(CESM2):
    """The atmosphere-only ensemble with observed SST everywhere."""

    title = "CESM2 ensemble with prescribed global SST (GOGA)"
    citation = f"CAM6 prescribed SST ensembles, NSF NCAR GDEX dataset d651010; {_MODEL}"
    url = f"{_GDEX}/d651010/global/CESM2.1_GOGA_ERSSTv5/"

    def case(self, member: str) -> str:
        """Return a case name's ending, such as `goga.ens01`.

        Parameters
        ----------
        member
            The member's label, such as `ens01`.
        """
        return f"goga.{member}"


class LENS2(CESM2):
    """The free-running large ensemble, from NCAR's Zarr stores on AWS or from CAM's time series.

    Each store holds all members, with times at the centre of each mean. None has Z500 or SST, so
    they are derived from `Z3` and `PS`, and from the top layer of `TEMP`.
    """

    title = "CESM2 Large Ensemble (LENS2)"
    citation = "Rodgers et al. (2021), Earth Syst. Dynam. 12, doi:10.5194/esd-12-1393-2021"
    url = "https://ncar-cesm2-lens.s3.us-west-2.amazonaws.com"
    Options = LargeEnsemble

    def case(self, member: str) -> str:
        """Return a case name's ending, such as `LE2-1001.001`.

        Parameters
        ----------
        member
            The member's label, such as `r1i1001p1f1`.
        """
        number, year, *_ = re.findall(r"\d+", member)
        return f"LE2-{year}.{int(number):03}"

    def discover(self, address: str) -> list[File]:
        if thredds.is_file_server(address):
            return super().discover(address)
        return [File(url=f"{address.rstrip('/')}/{store}") for store in self._stores]

    def is_wanted(self, url: str) -> bool:
        """Return whether a store or file holds this dataset's variable in the wanted years.

        Parameters
        ----------
        url
            Its path or URL.
        """
        if is_zarr(url):
            return redact(url).rstrip("/").endswith(self._stores)
        return super().is_wanted(url)

    def fingerprint(self, file: File) -> str | None:
        """Use only a store's metadata, not its many chunks, because the ensemble is finished."""
        if not is_zarr(file.url):
            return super().fingerprint(file)
        metadata = (File(url=f"{store}/.zmetadata") for store in _with_companions(file.url))
        fingerprints = list(map(super().fingerprint, metadata))
        return digest(fingerprints) if all(fingerprints) else None

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        with ExitStack() as stack:
            dataset = stack.enter_context(super().open(path, name))
            if is_zarr(path):
                companions = []
                for store in _with_companions(path)[1:]:
                    with reading(redact(store)):
                        companions.append(stack.enter_context(super().open(store, "")))
                dataset = self._derive(dataset, *companions)
            yield dataset

    @property
    def _stores(self) -> tuple[str, ...]:
        member, variable, frequency = self._part
        folder, stored = (
            (f"atm/{frequency}", "Z3") if variable == "z500" else ("ocn/monthly", "TEMP")
        )
        forcing = "cmip6" if member.endswith("f1") else "smbb"
        spans = {
            "historical": (1850, _LAST_HISTORICAL_YEAR),
            "ssp370": (_LAST_HISTORICAL_YEAR + 1, 2100),
        }
        experiments = (name for name, span in spans.items() if self._overlaps(*span))
        return tuple(f"{folder}/cesm2LE-{name}-{forcing}-{stored}.zarr" for name in experiments)

    def _derive(
        self, stored: xr.Dataset, grid: xr.Dataset, surface: xr.Dataset | None = None
    ) -> xr.Dataset:
        """Select the member, and derive Z500 if there is a surface pressure, or else SST."""
        member, variable, _ = self._part
        try:
            stored = stored.sel(member_id=member)
            if surface is None:
                field = stored["TEMP"].isel(z_t=int(stored["z_t"].values.argmin()), drop=True)
                field = field.assign_coords({c: grid[c].variable for c in ("TLAT", "TLONG")})
                field = field.assign_attrs(long_name="temperature of the ocean's top layer")
            else:
                # The bucket's grid is that of CESM1, with other levels and no coefficients.
                levels = coefficients(stored["lev"], stored, grid)
                field = height_at(stored["Z3"], surface["PS"].sel(member_id=member), levels, 50_000)
        except KeyError as error:
            raise TradewindError(
                f"it or its companions lack the member {member} or a variable ({error}). "
                "Check `members`, and keep the layout of NCAR's bucket."
            ) from None
        bounds = axes.find_time_bounds(stored, stored["time"])
        timed = {} if bounds is None else {bounds.name: bounds.variable}
        return xr.Dataset({variable: field} | timed, attrs=stored.attrs)


def _with_companions(store: str) -> list[str]:
    """List a store, the store of its grid and, for heights, that of the surface pressure."""
    store = store.rstrip("/")
    surface = [f"{store.removesuffix('Z3.zarr')}PS.zarr"] if store.endswith("Z3.zarr") else []
    return [store, f"{store.rsplit('/', 2)[0]}/static/grid.zarr", *surface]


RECIPES = {"cesm2-lens2": LENS2, "cesm2-pacemaker": Pacemaker, "cesm2-goga": GOGA}
