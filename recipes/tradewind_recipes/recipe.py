"""The shape of every source. On its own it reads a user's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import xarray as xr

from tradewind.climate.files import open_dataset
from tradewind.climate.regridding import Target
from tradewind.errors import TradewindError
from tradewind.sources import File, Ingest
from tradewind.urls import expand
from tradewind_recipes import transfer


class Recipe:
    """Declare the class attributes, and override the steps in which a provider is peculiar."""

    title: ClassVar[str] = "A user's files"
    licence: ClassVar[str] = "not stated"
    citation: ClassVar[str] = "not stated"
    url: ClassVar[str | None] = None
    """The provider's address."""
    variable: ClassVar[str | None] = None
    grid: ClassVar[Target | None] = None
    version: ClassVar[int] = 1
    """Raise it when the same files would give other values."""

    def __init__(self, ingest: Ingest) -> None:
        self.ingest, self.source = ingest, ingest.source

    def parts(self) -> list[Ingest]:
        """The datasets that the source yields: several if it has several members or variables."""
        return [self.ingest]

    def files(self) -> list[File]:
        """The files of the record: those that the user names, or else the provider's."""
        if self.ingest.located:
            return list(self.ingest.located)
        if self.source.files:
            return [File(url=url) for url in expand(self.source.files)]
        if address := self.source.url or self.url:
            return self.discover(address)
        raise TradewindError(f"{self.ingest.name} names no files. Give it `files`.")

    def discover(self, address: str) -> list[File]:
        """The files that the provider offers now."""
        return [File(url=url) for url in expand([address])]

    def fingerprint(self, file: File) -> str | None:
        """Something that changes when the file does, without downloading it. None: always fetch."""
        return transfer.fingerprint(file)

    def fetch(self, file: File, target: Path) -> None:
        """Download one remote file."""
        transfer.download(file, target)

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        """Open a fetched and unpacked file, lazily. `name` is the provider's name for it."""
        with open_dataset(path) as dataset:
            yield self.mend(dataset, name)

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        """Undo what the reader could not know of. Times are undecoded; keep values lazy."""
        return dataset
