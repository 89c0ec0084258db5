"""What a job declares, and what it is given when it runs."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import xarray as xr

from tradewind.climate.calendars import Dates, Years, monthly, require_years
from tradewind.climate.record import concatenate
from tradewind.climate.regridding import Target
from tradewind.errors import TradewindError, about
from tradewind.phrases import count
from tradewind.progress import Report
from tradewind.settings import Settings
from tradewind.store import artifacts, datasets
from tradewind.store.artifacts import Artifact, Checkpoint, Outputs
from tradewind.store.datasets import Dataset
from tradewind.store.root import Root


@dataclass(frozen=True)
class Read:
    """The period of a dataset that a job depends on. By default, all its complete years."""

    dataset: str
    within: Years | None = None
    """Only these years."""
    needs: Years | None = None
    """Years that the dataset must hold."""
    purpose: str = "the years asked for"
    """Names the setting behind `needs` or `within`."""
    part_years: bool = False
    """Also the months of an incomplete year."""
    fewest: int = 1
    """The fewest complete years that the job can work with."""

    def period(self, dates: Dates) -> Years | None:
        """The years that the job is given. Raises `TradewindError` if they do not suffice."""
        if self.needs:
            with about(dates.name):
                require_years(dates.months, self.needs, self.purpose, dates.annual)
        if self.part_years:
            return self.within
        first, last = held = dates.complete_years
        if self.within:
            first, last = max(first, self.within[0]), min(last, self.within[1])
        if last + 1 - first < self.fewest:
            asked = " within {} ({}-{})".format(self.purpose, *self.within) if self.within else ""
            raise TradewindError(
                f"{dates.name} holds {count(max(last + 1 - first, 0), 'complete year')}{asked}, "
                f"and needs {self.fewest}. It has {held[0]}-{held[1]}: give a longer record"
                f"{', or set other years' * bool(self.within)}."
            )
        return first, last


@dataclass(frozen=True)
class Needs:
    """What a job asks of a container of its own."""

    gpu: bool = False
    memory_gb: float = 4
    hours: float = 2
    """Its time-out."""


Start = Literal["always", "by hand", "on request"]
"""Which updates start a job: any, any but a scheduled one, or only one that asks for it.

The last two are pinned: a revision of their data marks their result stale, and it stays in use
until it is requested again.
"""


class Job(Settings):
    """Its key is its version, its fields, and the content of all that it declares it reads."""

    version: ClassVar[int] = 1
    """Raise it when the same inputs and settings would give another result."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    def reads(self) -> list[Read]:
        return []

    def after(self) -> list[str]:
        """The jobs whose artifacts it reads."""
        return []

    def external(self) -> dict[str, str]:
        """Hashes of what it reads from outside the store, such as a plug-in's code.

        They count as data and not as settings: a change makes a pinned result stale.
        """
        return {}

    def without(self, stopped: Mapping[str, str]) -> Self:
        """The job without those optional inputs that are among the `stopped`, given with why."""
        return self

    def needs(self) -> Needs | None:
        """None for a job that is too light for a container of its own."""
        return None

    def start(self) -> Start:
        return "always"

    def stored_bytes(self) -> int:
        """Roughly what it adds to the store, for `plan`. Zero if that is little."""
        return 0

    def seconds(self) -> float:
        """A rough running time on two cores, for `plan`."""
        return 2

    def remainder(self, inputs: "Inputs") -> Self:
        """The part of it that earlier results leave to do, whose size `plan` shows."""
        return self

    @abstractmethod
    def run(self, inputs: "Inputs") -> Outputs: ...


class Publication(Job):
    """A job whose one output, `result`, becomes a release."""

    study: ClassVar[str]

    @property
    def name(self) -> str:
        return f"{self.study}/release"


@dataclass(frozen=True)
class Inputs:
    """Only what the job declared, so that nothing outside its key can reach its result."""

    root: Root
    periods: dict[str, tuple[Dataset, Years | None]]
    upstream: dict[str, Artifact]
    checkpoint: Checkpoint
    progress: Report
    device: str

    def field(self, name: str, grid: Target | None = None) -> xr.DataArray:
        """The declared period of a dataset. Steps shorter than a month come as monthly means."""
        dataset, years = self.periods[name]
        if dataset.frequency in ("yr", "mon"):
            return datasets.load(self.root, dataset, years, grid)
        months = dataset.month_numbers
        first, last = years or (months[0] // 12, months[-1] // 12)
        each = (datasets.load(self.root, dataset, (y, y), grid) for y in range(first, last + 1))
        return concatenate([monthly(year) for year in each])

    def dataset(self, job: str, output: str) -> xr.Dataset:
        return artifacts.load_dataset(self.root, self.upstream[job], output)

    def file(self, job: str, output: str) -> bytes:
        return artifacts.load_bytes(self.root, self.upstream[job], output)
