"""What is asked of CMIP6 and what was found. The recipes do the searching."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal, Self

from pydantic import Field, model_validator

from tradewind.settings import Locations, MemberCount, Names, Period, Settings
from tradewind.sources import File, Ingest, Source

CITATION = "Eyring et al. (2016), Geosci. Model Dev. 9, doi:10.5194/gmd-9-1937-2016"
HISTORICAL = "historical"


def is_scenario(experiment: str) -> bool:
    """Whether the experiment continues its member's historical run."""
    return experiment.startswith("ssp")


class Output(Settings):
    """One entry of `cmip6.datasets`: monthly output to keep as Zarr, apart from any study."""

    models: Names
    experiments: Names = (HISTORICAL,)
    variables: Names
    members: MemberCount = 1
    """The most members of each model."""
    grid: Literal["pacific", "global", "mean"] | None = None
    """By default the model's own, with the Bjerknes fields cut to the upper equatorial Pacific."""
    select: dict[str, float | str] | None = None
    """A label for each extra axis. By default `level: 500` for `zg`; `{}` keeps all levels."""
    years: Period | None = None
    """Keep these years only. By default a whole run is required and kept."""

    def years_of(self, experiment: str) -> tuple[int, int] | None:
        """The years that a run must hold: of `years`, those that belong to this experiment."""
        if experiment == HISTORICAL:
            first, last = self.years or (1850, 2014)
            return max(first, 1850), min(last, 2014)
        if is_scenario(experiment):
            first, last = self.years or (2015, 2100)
            return max(first, 2015), last
        return self.years

    @model_validator(mode="after")
    def _each_experiment_has_years(self) -> Self:
        for experiment in self.experiments:
            if (years := self.years_of(experiment)) and years[0] > years[1]:
                raise ValueError(f"`years` holds no year of {experiment}")
        return self


class Archives(Settings):
    """The `cmip6` section: where model output is found. Only the places named are asked."""

    files: Locations = ()
    """Folders or patterns of files named as CMIP6 names them, or tables of their global means."""
    catalogue: str | None = None
    """The Pangeo catalogue of Zarr stores: `google`, `aws`, or the URL of its CSV."""
    stores: str | None = None
    """Another address for the bucket that holds the catalogue's stores."""
    esgf: bool | Locations = Field(False, union_mode="left_to_right")
    """`true` for the public search indexes, or the URLs of indexes to try in turn."""
    exclude: Locations = ()
    """Patterns of `MODEL/EXPERIMENT/MEMBER/VARIABLE/GRID/VERSION`, or its start, to pass over."""
    datasets: tuple[Output, ...] = ()
    """Output to keep although no study asks for it."""

    def excludes(self, path: str) -> bool:
        return any(fnmatchcase(f"{path}/", f"{pattern.rstrip('/')}/*") for pattern in self.exclude)

    @model_validator(mode="after")
    def _places_are_named(self) -> Self:
        if self.stores and not self.catalogue:
            raise ValueError("`stores` needs a `catalogue`")
        if self.datasets and not (self.files or self.catalogue or self.esgf):
            raise ValueError("`datasets` needs a place to look: `files`, `catalogue` or `esgf`")
        return self


@dataclass(frozen=True)
class Request:
    """What a study wants."""

    models: tuple[str, ...]
    experiments: dict[str, tuple[int, int] | None]
    """Each with the years that a run must hold, if any."""
    variables: tuple[str, ...]
    members: int
    """The most members of one model that it will use."""
    trim: bool = False
    """Whether it has no use for other years than those."""

    def includes(self, run: "Run") -> bool:
        wanted = run.model in self.models and run.experiment in self.experiments
        return wanted and run.variable in self.variables


@dataclass(frozen=True, order=True)
class Run:
    """One variable of one simulation."""

    model: str
    experiment: str
    member: str
    variable: str

    @property
    def path(self) -> str:
        return f"{self.model}/{self.experiment}/{self.member}/{self.variable}"


@dataclass(frozen=True)
class Origin:
    """Which edition of a run was chosen."""

    grid_label: str
    versions: tuple[str, ...]
    """Two if a later version continues the first; none if the files do not say."""
    years: tuple[int, int] | None
    """The years to read, unless all are."""

    def __str__(self) -> str:
        return f"{self.grid_label}, {' continued by '.join(self.versions) or 'version not stated'}"


def member_order(member: str) -> tuple[list[int], str]:
    """Sorts r1, r2, ..., r10, with the realizations of one physics and forcing together."""
    numbers = [int(number) for number in re.findall(r"\d+", member)]
    return numbers[1:] + numbers[:1], member


@dataclass
class Inventory:
    """The runs that can be had, and the reason for each that was left out."""

    runs: dict[Run, tuple[File, ...]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    origins: dict[Run, Origin] = field(default_factory=dict)
    run_notes: list[tuple[Run, str]] = field(default_factory=list)

    def why_left_out(self, model: str, experiment: str) -> list[str]:
        wanted = model, experiment
        return [note for run, note in self.run_notes if (run.model, run.experiment) == wanted]

    def members(self, model: str, experiment: str, *variables: str) -> list[str]:
        """The members that have all these variables, in the order r1, r2, ..., r10."""
        named = {run.member for run in self.runs}
        found = [
            member
            for member in named
            if all(Run(model, experiment, member, v) in self.runs for v in variables)
        ]
        return sorted(found, key=member_order)

    def ingest(self, run: Run, grid: Literal["pacific", "global", "mean"] | None) -> Ingest:
        """The dataset of a run, for work on this grid. Its citation names the chosen version."""
        origin = self.origins.get(run)
        return Ingest(
            name=f"cmip6/{run.path}-{grid or 'native'}",
            source=Source(
                recipe="cmip6",
                variable=run.variable,
                grid=grid,
                years=origin.years if origin else None,
                citation=f"CMIP6 {run.path} ({origin}); {CITATION}" if origin else None,
            ),
            located=self.runs[run],
            expect={
                "source_id": run.model,
                "experiment_id": run.experiment,
                "variant_label": run.member,
            },
            shrink_only=True,
        )
