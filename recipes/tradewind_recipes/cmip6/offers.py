"""The common form of search results from all places, and the months that their files cover."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile
from pathlib import Path

import numpy as np

from tradewind.climate.files import is_zarr, reading
from tradewind.climate.stamps import settle
from tradewind.climate.time_axis import TimeAxis
from tradewind.cmip6 import OwnRun, Run, own_source
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.sources import File, Ingest, Source
from tradewind.store.root import Root
from tradewind.urls import file_name
from tradewind_recipes import web_zarr
from tradewind_recipes.cmip6.cache import CacheEntry
from tradewind_recipes.sources.cmip6 import CMIP6, OwnModel, held_times, is_table, on_density_layers
from tradewind_recipes.staging import NETCDF_LOCK
from tradewind_recipes.transfer import is_web

OCEAN_INTERIOR = ("thetao", "so", "uo", "vo", "wo")
_OCEAN = (*OCEAN_INTERIOR, "tos", "sos", "zos", "tauuo", "tauvo", "hfds", "mlotst")


class Place(IntEnum):
    """Where a run was found, in order of preference. `ARCHIVE` is the user's own files."""

    ARCHIVE = 0
    CATALOGUE = 1
    ESGF = 2


@dataclass(frozen=True, eq=False)
class Part:
    """One file or store, and its months, counted from January of year 0."""

    file: File
    months: np.ndarray


@dataclass(frozen=True, eq=False)
class Contents:
    """The files of an offer, or else why they cannot be used."""

    parts: Sequence[Part] = ()
    fault: str | None = None
    """A phrase for the user, such as "lies on density layers"."""
    passing: bool = False
    """Whether the fault may be gone at the next search."""


DENSITY_LAYERS = Contents(fault="lies on density layers, not on depths")


@dataclass(frozen=True, eq=False)
class Offer:
    """One version of one run, on one grid, in one place."""

    run: Run
    grid: str
    version: int
    """The version as YYYYMMDD, or 0 if it is not known."""
    place: Place
    contents: Callable[[], Contents]
    """Finds its files and their months. This is slow, so it is done only on demand."""
    retracted: bool = False
    entry: OwnRun | None = None
    """The entry of `cmip6.runs` that it comes from, if any."""

    @property
    def path(self) -> str:
        """`MODEL/EXPERIMENT/MEMBER/VARIABLE/GRID/VERSION`, which is the same in every place."""
        return f"{self.run.path}/{self.grid}/v{self.version}"

    @property
    def months(self) -> np.ndarray:
        """The months of all its files, sorted and with any repeats."""
        parts = [part.months for part in self.contents().parts]
        months = np.sort(np.concatenate([np.empty(0, int), *parts]))
        # A restarted run's files may overlap. The reader accepts that if their values agree.
        overlap = self.entry and all(np.unique(part).size == part.size for part in parts)
        return np.unique(months) if overlap else months

    def failure(self, cause: str) -> TradewindError:
        """Return an error that names this offer, and says how to exclude it.

        Parameters
        ----------
        cause
            What is wrong with it, in full sentences.
        """
        return TradewindError(
            f"CMIP6 {self.run.path}, {self}: {cause} "
            f"To do without it, add '{self.path}' to `cmip6.exclude`."
        )

    def __str__(self) -> str:
        where = ("among the files", "in the catalogue", "on ESGF")[self.place]
        return f"{self.grid} {f'v{self.version} ' if self.version else ''}{where}"


def monthly_table(variable: str) -> str:
    """Return the CMIP6 table of a variable's monthly means: `Omon` or `Amon`.

    Parameters
    ----------
    variable
        A CMIP6 variable name. Any that is not a known ocean field is taken as atmospheric.
    """
    return "Omon" if variable in _OCEAN else "Amon"


def read_contents(urls: list[str], run: Run, root: Root, entry: OwnRun | None = None) -> Contents:
    """Read the months of each file from its time axis, and cache them until a file changes.

    Parameters
    ----------
    urls
        The files or stores of one version.
    run
        The run that they hold.
    root
        The root that holds the cache.
    entry
        The entry of `cmip6.runs` that names them, if one does.

    Raises
    ------
    TradewindError
        If a file cannot be read.
    """
    source = own_source(run, entry) if entry else Source(variable=run.variable)
    files = tuple(File(url=url) for url in urls)
    recipe = (OwnModel if entry else CMIP6)(Ingest(name="cmip6", source=source, located=files))
    fingerprints = [recipe.fingerprint(file) for file in files]
    how = [source.model_dump_json()] if entry else []
    how += ["levels checked"] * (run.variable in OCEAN_INTERIOR)
    cached = CacheEntry(root, "months", [run.variable, fingerprints, *how])
    if (months := cached.read()) is None:
        months = []  # stands for density layers
        times = list(takewhile(bool, (_read_times(file, recipe) for file in files)))
        if len(times) == len(files):
            with reading(redact(urls[0])):
                settled, _ = settle([axis for axis in times if axis], source.stamps)
            months = [_months(axis, url).tolist() for axis, url in zip(settled, urls, strict=True)]
        if all(fingerprints):
            cached.write(months)
    if not months:
        return DENSITY_LAYERS
    return Contents([Part(f, np.array(held, int)) for f, held in zip(files, months, strict=True)])


def _read_times(file: File, recipe: CMIP6) -> TimeAxis | None:
    """Return a file's time axis, or None if its field lies on density layers."""
    name = file_name(file.url)
    web_zarr.forget(file.url)  # the ingest then uses what is fetched now
    with reading(redact(file.url)), tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        path = file.url
        if "://" in path and not is_zarr(path):
            path = f"{folder}/{name}"
            recipe.fetch(file, Path(path))
        lock = nullcontext() if is_zarr(path) and is_web(path) else NETCDF_LOCK
        with lock, recipe.open(path, name) as dataset:
            if not recipe.source.select and on_density_layers(dataset, recipe.source.variable):
                return None
            return held_times(dataset, recipe.source.variable, name)


def _months(axis: TimeAxis, url: str) -> np.ndarray:
    if not is_table(file_name(url)):
        return axis.months
    # A table's row is an annual mean, so it covers all twelve months.
    return np.add.outer(axis.months // 12 * 12, np.arange(12)).ravel()
