"""The shape of every source. On its own it reads a user's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import xarray as xr
from pydantic import ValidationError

from tradewind.climate.file_variable import Selection
from tradewind.climate.files import is_zarr, open_dataset
from tradewind.climate.regridding import Target
from tradewind.errors import TradewindError
from tradewind.settings import Settings, problems
from tradewind.sources import File, Ingest
from tradewind_recipes import transfer


class Recipe:
    """Declare the class attributes, and override the steps in which a provider is peculiar."""

    title: ClassVar[str] = "A user's files"
    licence: ClassVar[str] = "not stated"
    commercial_use: ClassVar[bool] = True
    """False if the licence forbids it, or is not known to allow it."""
    citation: ClassVar[str] = "not stated"
    url: ClassVar[str | None] = None
    """The provider's address."""
    variable: ClassVar[str | None] = None
    select: ClassVar[Selection] = {}
    grid: ClassVar[Target | None] = None
    limits: ClassVar[tuple[float, float] | None] = None
    """The range of the product's values in canonical units, if narrower than its quantity's."""
    bulky: ClassVar[bool] = False
    """Whether files hold far more than is stored. Each is then read as soon as it arrives."""
    overdue_days: ClassVar[int | None] = None
    """For a product that grows: how long after the end of its last month it is late."""
    first_year: ClassVar[int | None] = None
    """For observations: when the provider's record begins, so that `plan` can check periods."""
    archives: ClassVar[bool] = False
    """Whether `open` takes files as they arrive, to pick from an archive of several."""
    Options: ClassVar[type[Settings]] = Settings
    """The source's `options`. By default there are none."""
    version: ClassVar[int] = 1
    """Raise it when a built-in recipe would give other values for the same files. A plug-in is
    keyed by its source code, so needs this only if a library that it uses has changed."""

    def __init__(self, ingest: Ingest) -> None:
        self.ingest, self.source = ingest, ingest.source

    @property
    def options(self) -> Any:
        """The source's `options`, as an instance of `Options`."""
        try:
            return self.Options.model_validate(self.source.options)
        except ValidationError as error:
            known = ", ".join(self.Options.model_fields) or "none"
            raise TradewindError(
                f"bad options ({problems(error)}). The options of {self.title} are: {known}."
            ) from None

    @property
    def from_provider(self) -> bool:
        """Whether the files come from the provider, and not from a place that the user names."""
        return not (self.ingest.located or self.source.files)

    @property
    def address(self) -> str:
        if address := self.source.url or self.url:
            return address
        raise TradewindError("it has no address to download from. Set `files` or `url`.")

    def problems(self) -> list[str]:
        """What would stop the source and can be known offline, each with its remedy."""
        found = []
        for setting in ("options", "address") if self.from_provider else ("options",):
            try:
                getattr(self, setting)
            except TradewindError as error:
                found.append(str(error))
        return found

    def parts(self) -> list[Ingest]:
        """The datasets that the source yields: several if it has several members or variables."""
        return [self.ingest]

    def part(self, name: str, **settings: Any) -> Ingest:
        """The source's part `name`, which differs from the source in these settings."""
        source = self.source.model_copy(
            update={"recipe": self.source.recipe or self.ingest.name, **settings}
        )
        parent = self.ingest.name.partition("/")[0]
        return self.ingest.model_copy(update={"name": f"{parent}/{name}", "source": source})

    def sharers(self) -> list[Ingest]:
        """The datasets, this one included, that one download of a bulky file serves."""
        return [self.ingest]

    def files(self) -> list[File]:
        """The files of the record: those that the user names, or else the provider's."""
        if self.from_provider:
            return self.discover(self.address)
        if any(file.redacted for file in self.ingest.located):
            raise TradewindError(
                "its address has a login or query, which is not stored, and the search that "
                "gives it failed. Try again later."
            )
        return list(self.ingest.located) or transfer.matching(self.source.files)

    def discover(self, address: str) -> list[File]:
        """The files that the provider offers now."""
        return transfer.matching([address])

    def wants(self, year: int) -> bool:
        first, last = self.source.years or (year, year)
        return first <= year <= last

    def fingerprint(self, file: File) -> str | None:
        """Something that changes when the file does, without downloading it. None: always fetch."""
        return transfer.fingerprint(file)

    def fetch(self, file: File, target: Path) -> None:
        """Download one remote file."""
        transfer.download(file, target)

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        """Open a fetched and unpacked file, lazily. `name` is the provider's name for it."""
        on_web = is_zarr(path) and transfer.is_web(path)
        with transfer.open_web_zarr(path) if on_web else open_dataset(path) as dataset:
            yield self.mend(dataset, name)

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        """Undo what the reader could not know of. Times are undecoded; keep values lazy.

        The attribute `preliminary_months` lists, by number, months that the provider will replace.
        """
        return dataset
