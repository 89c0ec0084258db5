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
        """Return the years that the job is given, or raise `TradewindError` if they do not suffice.

        Parameters
        ----------
        dates
            The months that the dataset holds.
        """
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
    """One step of a study: it reads datasets and artifacts, and its outputs become an artifact.

    Its fields are its settings. Its key is a hash of its name, version and fields, and of the
    content of all that it declares as input. A field with `exclude=True` stays out of the key.
    """

    version: ClassVar[int] = 1
    """Raise it when the same inputs and settings would give another result."""
    name_format: ClassVar[str]
    """Its name, with its fields in braces, such as "enso/train/{label}". It is part of the key."""

    @classmethod
    def ref(cls, **fields: object) -> JobRef:
        """Return a reference to one job of this class, for `dependencies` and for `Inputs`.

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
        """Return the datasets that it reads, each with its period."""
        return []

    def dependencies(self) -> list[JobRef]:
        """Return the jobs whose artifacts it reads."""
        return []

    def external_inputs(self) -> dict[str, str]:
        """Return hashes of what it reads from outside the store, such as the code of a plug-in.

        They count as data and not as settings: a change makes a pinned result stale.
        """
        return {}

    def without(self, stopped: Mapping[str, str]) -> Self:
        """Return the job without those of its optional inputs that have failed.

        Parameters
        ----------
        stopped
            The reason for each input that failed or is blocked, by name.
        """
        return self

    def resources(self) -> Resources | None:
        """Return what its container needs, or None if it is too light for a container."""
        return None

    def start(self) -> Start:
        """Return which updates may start it."""
        return "always"

    def stored_bytes(self) -> int:
        """Estimate what it adds to the store, for `plan`. Zero if that is little."""
        return 0

    def seconds(self) -> float:
        """Estimate its running time on two cores, for `plan`."""
        return 2

    def calibrated(self, root: Root) -> Self:
        """Return the job with any measured cost in place of its estimates, for `plan`.

        Parameters
        ----------
        root
            The store, which may hold a measurement.
        """
        return self

    def remainder(self, inputs: "Inputs") -> Self:
        """Return the part of it that earlier results leave to do, whose cost `plan` shows.

        Parameters
        ----------
        inputs
            What `run` would be given.
        """
        return self

    @abstractmethod
    def run(self, inputs: "Inputs") -> Outputs:
        """Compute the outputs, by name. The same key must always give the same outputs.

        Parameters
        ----------
        inputs
            The declared datasets and artifacts.
        """


class ReleaseJob(Job):
    """A job whose one output, `result`, becomes a release."""

    study: ClassVar[str]

    @property
    def name(self) -> JobRef:
        """Its name in `plan`. A study has one release job."""
        return JobRef(f"{self.study}/release")


@dataclass(frozen=True)
class Inputs:
    """What a job is given when it runs. Its methods load only what the job declared."""

    root: Root
    """The store. What a job reads through it is NOT in its key, so use the methods instead.
    docs/architecture.md lists the jobs that need it."""
    periods: dict[str, tuple[DatasetManifest, Years | None]]
    """The manifest and the declared years of each dataset."""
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
        if years and declared and not declared[0] <= years[0] <= years[1] <= declared[1]:
            raise ValueError(f"the job reads {years} of {name}, but its key holds only {declared}")
        return datasets.load(self.root, dataset, years or declared, grid)

    def dataset(self, job: JobRef, output: str) -> xr.Dataset:
        """Load another job's output that is an xarray Dataset.

        Parameters
        ----------
        job
            A job in this one's `dependencies()`.
        output
            The output's name.
        """
        return artifacts.load_dataset(self.root, self.upstream[job], output)

    def file(self, job: JobRef, output: str) -> bytes:
        """Load another job's output that is bytes.

        Parameters
        ----------
        job, output
            As for `dataset`.
        """
        return artifacts.load_bytes(self.root, self.upstream[job], output)
