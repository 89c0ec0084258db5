"""What a place has of a run, in the one form that selection compares."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

import numpy as np

from tradewind.cmip6 import Run
from tradewind.sources import File

T = TypeVar("T")

_LOOKS_AT_ONCE = 4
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
    look: Callable[[], list[Part]]
    """Finds its files and their months, which takes time."""
    retracted: bool = False

    @property
    def path(self) -> str:
        """The same in every place."""
        return f"{self.run.path}/{self.grid}/v{self.version}"

    @property
    def parts(self) -> list[Part]:
        return self.look()

    @property
    def months(self) -> np.ndarray:
        """In order, with any repeats."""
        return np.sort(np.concatenate([np.empty(0, int), *(part.months for part in self.parts)]))

    def __str__(self) -> str:
        where = ("among the files", "in the catalogue", "on ESGF")[self.place]
        return f"{self.grid} {f'v{self.version} ' if self.version else ''}{where}"


def side_by_side(look: Callable[[T], object], subjects: Iterable[T]) -> None:
    """Look at several of one model's runs at once. The first error, in order, is raised."""
    with ThreadPoolExecutor(_LOOKS_AT_ONCE) as pool:
        list(pool.map(look, subjects))


def monthly_table(variable: str) -> str:
    return "Omon" if variable in _OCEAN else "Amon"


def stated_months(name: str) -> np.ndarray:
    """The months that a file's name claims, if any."""
    if not (dates := re.search(r"_(\d{4})(\d\d)-(\d{4})(\d\d)\.nc4?$", name)):
        return np.empty(0, int)
    first_year, first_month, last_year, last_month = map(int, dates.groups())
    return np.arange(first_year * 12 + first_month - 1, last_year * 12 + last_month)
