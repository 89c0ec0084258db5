"""What a place has of a run, in the one form that selection compares."""

import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from tradewind.climate.files import is_zarr, reading
from tradewind.cmip6 import Run
from tradewind.redaction import redact
from tradewind.sources import File, Ingest, Source
from tradewind.store.root import Root
from tradewind.urls import file_name
from tradewind_recipes.cmip6.cache import CacheEntry
from tradewind_recipes.sources.cmip6 import CMIP6, held_months, is_table
from tradewind_recipes.staging import NETCDF_LOCK
from tradewind_recipes.transfer import is_web

_OCEAN = ("tos", "sos", "zos", "thetao", "so", "uo", "vo", "wo", "tauuo", "tauvo", "hfds", "mlotst")


class Place(IntEnum):
    """In order of preference."""

    ARCHIVE = 0
    CATALOGUE = 1
    ESGF = 2


@dataclass(frozen=True, eq=False)
class Part:
    """One file or store, and its months, counted from January of year 0."""

    file: File
    months: np.ndarray


@dataclass(frozen=True, eq=False)
class Offer:
    """One version of one run, on one grid, in one place."""

    run: Run
    grid: str
    version: int
    """0 if it is not known."""
    place: Place
    find_parts: Callable[[], list[Part]]
    """Finds its files and their months, which takes time."""
    retracted: bool = False

    @property
    def path(self) -> str:
        """The same in every place."""
        return f"{self.run.path}/{self.grid}/v{self.version}"

    @property
    def months(self) -> np.ndarray:
        """In order, with any repeats."""
        return np.sort(np.concatenate([np.empty(0, int), *(p.months for p in self.find_parts())]))

    def __str__(self) -> str:
        where = ("among the files", "in the catalogue", "on ESGF")[self.place]
        return f"{self.grid} {f'v{self.version} ' if self.version else ''}{where}"


def monthly_table(variable: str) -> str:
    return "Omon" if variable in _OCEAN else "Amon"


def read_parts(urls: list[str], run: Run, root: Root) -> list[Part]:
    """Each is opened once, and then not until it changes. One that cannot be read is an error."""
    recipe = CMIP6(Ingest(name="cmip6", source=Source(variable=run.variable)))
    files = [File(url=url) for url in urls]
    fingerprints = [recipe.fingerprint(file) for file in files]
    entry = CacheEntry(root, "months", [run.variable, fingerprints])
    if (months := entry.read()) is None:
        months = [_read_months(file, recipe).tolist() for file in files]
        if all(fingerprints):
            entry.write(months)
    return [Part(file, np.array(held, int)) for file, held in zip(files, months, strict=True)]


def _read_months(file: File, recipe: CMIP6) -> np.ndarray:
    name = file_name(file.url)
    with reading(redact(file.url)), tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        path = file.url
        if "://" in path and not is_zarr(path):
            path = f"{folder}/{name}"
            recipe.fetch(file, Path(path))
        lock = nullcontext() if is_zarr(path) and is_web(path) else NETCDF_LOCK
        with lock, recipe.open(path, name) as dataset:
            months = held_months(dataset, recipe.source.variable)
    return np.add.outer(months // 12 * 12, np.arange(12)).ravel() if is_table(name) else months
