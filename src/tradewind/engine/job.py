"""What a job declares, and what it is given when it runs."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, NewType, Self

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
from tradewind.store.datasets import DatasetManifest
from tradewind.store.root import Root

JobRef = NewType("JobRef", str)
"""A reference to a job, from `Job.ref` or `Job.name`. mypy refuses a plain string in its place."""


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
class Resources:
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
    name_format: ClassVar[str]
    """Its name, with its fields in braces, such as "enso/train/{label}". It is part of the key."""

    @classmethod
    def ref(cls, **fields: object) -> JobRef:
        """Return a reference to one job of this class, for `after` and for `Inputs`.

        Parameters
        ----------
        **fields
            The values of the fields that `name_format` names.
        """
        return JobRef(cls.name_format.format(**fields))

    @property
    def name(self) -> JobRef:
        """Its name in `plan` and in the store."""
        return self.ref(**vars(self))

    def reads(self) -> list[Read]:
        return []

    def after(self) -> list[JobRef]:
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

    def needs(self) -> Resources | None:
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


class ReleaseJob(Job):
    """A job whose one output, `result`, becomes a release."""

    study: ClassVar[str]

    @property
    def name(self) -> JobRef:
        return JobRef(f"{self.study}/release")


@dataclass(frozen=True)
class Inputs:
    """Only what the job declared, so that nothing outside its key can reach its result."""

    root: Root
    periods: dict[str, tuple[DatasetManifest, Years | None]]
    upstream: dict[JobRef, Artifact]
    checkpoint: Checkpoint
    progress: Report
    device: str

    def field(
        self, name: str, grid: Target | None = None, years: Years | None = None
    ) -> xr.DataArray:
        """Load a dataset. Steps shorter than a month come as monthly means.

        Parameters
        ----------
        name
            A dataset in the job's `reads()`.
        grid
            The grid to regrid to. By default the dataset's own.
        years
            The first and last year, within the declared period. By default all of that period.
        """
        dataset, declared = self.periods[name]
        if dataset.frequency in ("yr", "mon"):
            return self.steps(name, grid, years)
        months = dataset.month_numbers
        first, last = years or declared or (months[0] // 12, months[-1] // 12)
        # A year at a time, so that a long daily record is never in memory at once.
        each = (self.steps(name, grid, (year, year)) for year in range(first, last + 1))
        return concatenate([monthly(year) for year in each])

    def steps(
        self, name: str, grid: Target | None = None, years: Years | None = None
    ) -> xr.DataArray:
        """Load a dataset with its own time steps, such as days.

        Parameters
        ----------
        name, grid, years
            As for `field`.
        """
        dataset, declared = self.periods[name]
        return datasets.load(self.root, dataset, years or declared, grid)

    def dataset(self, job: JobRef, output: str) -> xr.Dataset:
        return artifacts.load_dataset(self.root, self.upstream[job], output)

    def file(self, job: JobRef, output: str) -> bytes:
        return artifacts.load_bytes(self.root, self.upstream[job], output)
