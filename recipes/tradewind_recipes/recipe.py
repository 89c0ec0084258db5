"""The base class of all recipes. Used directly, it reads a user's own files."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import xarray as xr
from pydantic import ValidationError

from tradewind.climate.file_variable import Selection
from tradewind.climate.files import is_zarr, open_dataset, open_lazily
from tradewind.climate.regridding import Target
from tradewind.climate.time_axis import Stamps
from tradewind.errors import TradewindError, missing_extra
from tradewind.settings import Settings, problems
from tradewind.sources import File, Ingest
from tradewind_recipes import transfer, web_zarr
from tradewind_recipes.patterns import DatasetPattern, UserPattern


class Recipe:
    """Describes how to find, download and open the files of one source.

    A subclass sets the class attributes, and overrides only the steps in which its provider is
    unusual.

    Parameters
    ----------
    ingest
        The dataset to produce, with the settings of its source.
    """

    title: ClassVar[str] = "A user's files"
    """The product's name. It is part of the dataset's hashes."""
    licence: ClassVar[str] = "not stated"
    commercial_use: ClassVar[bool] = True
    """False if the licence forbids it, or is not known to allow it."""
    citation: ClassVar[str] = "not stated"
    url: ClassVar[str | None] = None
    """The provider's address."""
    variable: ClassVar[str | None] = None
    """The name of the field in the files, if they hold several."""
    select: ClassVar[Selection] = {}
    """A label for each extra axis, such as `{"level": 500}` (hPa)."""
    stamps: ClassVar[Stamps | None] = None
    """Where in its period a mean is stamped, if the files do not show that."""
    grid: ClassVar[Target | None] = None
    """The grid to store the field on. By default it keeps its own."""
    limits: ClassVar[tuple[float, float] | None] = None
    """The range of the product's values in canonical units, if narrower than its quantity's."""
    bulky: ClassVar[bool] = False
    """Whether files hold far more than is stored. Each is then read as soon as it arrives."""
    overdue_days: ClassVar[int | None] = None
    """For a product that grows, the days after the end of its last month until it counts as late.
    """
    first_year: ClassVar[int | None] = None
    """For observations, the year in which the record begins, so that `plan` can check periods."""
    archives: ClassVar[bool] = False
    """Whether `open` receives files still packed, so that it can pick one out of an archive."""
    merge_dims: ClassVar[tuple[str, ...]] = ("part",)
    """What each level of a part's name stands for. They name the `MergeDim`s of `pattern`."""
    Options: ClassVar[type[Settings]] = Settings
    """The model that validates the source's `options`. By default there are none."""
    version: ClassVar[int] = 1
    """Increase this when a built-in recipe would give other values for the same files.

    A plug-in is keyed by its source code, so it needs this only if a library that it uses changes.
    """

    def __init__(self, ingest: Ingest) -> None:
        self.ingest, self.source = ingest, ingest.source
        # Copies of this recipe fetch a Zarr store's metadata and coordinates once between them.
        self.visit = uuid.uuid4().hex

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
    def stamped_at(self) -> Stamps | None:
        """The source's `stamps`, or else the recipe's."""
        return self.source.stamps or self.stamps

    @property
    def selection(self) -> Selection:
        """The labels to pick within a file: the recipe's `select`, and the source's."""
        picked_files = self._user_pattern.dims if self._user_pattern else ()
        own = {key: label for key, label in self.source.select.items() if key not in picked_files}
        return {**self.select, **own}

    @cached_property
    def _user_pattern(self) -> UserPattern | None:
        return UserPattern.of(self.source) if self.source.pattern else None

    @property
    def from_provider(self) -> bool:
        """Whether the files come from the provider, and not from a place that the user names."""
        return not (self.ingest.located or self.source.is_own)

    @property
    def address(self) -> str:
        """The source's `url`, or else the recipe's. It is an error if there is neither."""
        if address := self.source.url or self.url:
            return address
        raise TradewindError("it has no address to download from. Set `files` or `url`.")

    def problems(self) -> list[str]:
        """List what would stop the ingest and can be detected offline, each with its remedy."""
        found = []
        for setting in ("options", "address") if self.from_provider else ("options",):
            try:
                getattr(self, setting)
            except TradewindError as error:
                found.append(str(error))
        return found + (missing_extra("cfgrib", "grib") if self._is_grib else [])

    @property
    def _is_grib(self) -> bool:
        return bool(self._user_pattern and self._user_pattern.file_type.value == "grib")

    def parts(self) -> list[Ingest]:
        """List the datasets that the source yields, such as one for each member or variable."""
        if isinstance(self.source.stored, tuple) and self.source.stored:
            return [self.part(name, stored=True) for name in self.source.stored]
        selects = self._user_pattern.parts() if self._user_pattern else {}
        parts = [self.part(name, select=self.source.select | own) for name, own in selects.items()]
        return parts or [self.ingest]

    def optional_parts(self) -> list[Ingest]:
        """List further datasets of the source, which are ingested only if a job reads them."""
        return []

    def part(self, name: str, **settings: Any) -> Ingest:
        """Declare one of the source's datasets, for `parts` or `sharers`.

        Parameters
        ----------
        name
            The part's name. The dataset is called `SOURCE/name`.
        settings
            The fields of `Source` in which the part differs from the source.
        """
        recipe = "files" if type(self) is Recipe else self.source.recipe or self.ingest.name
        source = self.source.model_copy(update={"recipe": recipe, **settings})
        parent = self.ingest.name.partition("/")[0]
        return self.ingest.model_copy(update={"name": f"{parent}/{name}", "source": source})

    def sharers(self) -> list[Ingest]:
        """List the datasets, including this one, that one download of a bulky file serves."""
        return [self.ingest]

    def files(self) -> list[File]:
        """List the files that a search or the user named, or else those of the provider."""
        if self.from_provider:
            return self.discover(self.address)
        if any(file.redacted for file in self.ingest.located):
            raise TradewindError(
                "its address has a login or query, which is not stored, and the search that "
                "gives it failed. Try again later."
            )
        if self._user_pattern:
            return [file for files in self._user_pattern.files.values() for file in files]
        return list(self.ingest.located) or transfer.matching(self.source.files)

    def pattern(self) -> DatasetPattern:
        """Return the files of all the source's parts, as a pangeo-forge `FilePattern`.

        It has a `ConcatDim` of time and, if there are several parts, the `merge_dims`.
        """
        files = {part.name: type(self)(part).files() for part in self.parts()}
        urls = {name: [file.url for file in found] for name, found in files.items()}
        return DatasetPattern(urls, self.merge_dims)

    def discover(self, address: str) -> list[File]:
        """List the files that the provider offers now.

        Parameters
        ----------
        address
            The provider's URL. By default it is taken as one file or a `*` pattern.
        """
        return transfer.matching([address])

    def wants(self, year: int) -> bool:
        """Return whether a year lies within the source's `years`, if it has any.

        Parameters
        ----------
        year
            A calendar year.
        """
        first, last = self.source.years or (year, year)
        return first <= year <= last

    def sample(self, files: list[File]) -> File:
        """Choose the file that `doctor --sample` reads. By default the smallest, or the last.

        Parameters
        ----------
        files
            The result of `files`.
        """
        return min(reversed(files), key=lambda file: file.size or float("inf"))

    def fingerprint(self, file: File) -> str | None:
        """Return a value that changes whenever the file does, without downloading it.

        Parameters
        ----------
        file
            One of the results of `files`.

        Returns
        -------
        str or None
            The fingerprint, or None if the file must be fetched at every update.
        """
        return transfer.fingerprint(file)

    def fetch(self, file: File, target: Path) -> None:
        """Download one remote file.

        Parameters
        ----------
        file
            The file. If it has mirrors, they are tried in turn as its `url`.
        target
            The local path to write.
        """
        transfer.download(file, target)

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        """Open a fetched and unpacked file lazily, and apply `mend`. This is a context manager.

        Parameters
        ----------
        path
            The location of the staged file or Zarr store.
        name
            The provider's name for the file, which `path` may have lost.
        """
        with self._open(path) as dataset:
            yield self.mend(dataset, name)

    def _open(self, path: str) -> AbstractContextManager[xr.Dataset]:
        if self._is_grib:
            return open_lazily(path, engine="cfgrib", indexpath="")
        if is_zarr(path) and self._user_pattern and (given := self._user_pattern.storage_options):
            return open_lazily(path, engine="zarr", storage_options=given)
        if is_zarr(path) and transfer.is_web(path):
            return web_zarr.open_web_zarr(path, self.visit)
        return open_dataset(path)

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        """Correct the quirks of a file that the general reader cannot know about.

        Parameters
        ----------
        dataset
            The opened file. Its times are undecoded, and its values should stay lazy.
        name
            The provider's name for the file.

        Returns
        -------
        xarray.Dataset
            The corrected dataset. Its attribute `preliminary_months` may list months that the
            provider will replace, counted from January of year 0.
        """
        return dataset
