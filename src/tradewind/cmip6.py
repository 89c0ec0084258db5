"""The `cmip6` settings, and the types of a search's request and result. The recipes search."""

import re
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from tradewind.settings import Locations, MemberCount, Name, Names, Period, Settings
from tradewind.sources import File, Ingest, Source

CITATION = "Eyring et al. (2016), Geosci. Model Dev. 9, doi:10.5194/gmd-9-1937-2016"
HISTORICAL = "historical"


def is_scenario(experiment: str) -> bool:
    """Return whether an experiment continues its member's historical run.

    Parameters
    ----------
    experiment
        A CMIP6 experiment, such as `ssp585`.
    """
    return experiment.startswith("ssp")


class Output(Settings):
    """One entry of `cmip6.datasets`: monthly output to store as Zarr, independent of any study."""

    models: Names
    """The CMIP6 names of the models, such as `MIROC6`."""
    experiments: Names = (HISTORICAL,)
    """The CMIP6 experiments, such as `historical` or `ssp585`."""
    variables: Names
    """The CMIP6 names of the monthly variables, such as `tos`."""
    members: MemberCount = 1
    """The maximum number of members of each model."""
    grid: Literal["pacific", "global", "mean"] | None = None
    """Store the fields on the `pacific` or the `global` grid, or as their global `mean`.

    By default they keep the model's own grid, and the fields of the Bjerknes index are cut to the
    equatorial Pacific.
    """
    select: dict[str, float | str] | None = None
    """The label to pick along each extra axis.

    By default `zg` is taken at 500 hPa, and `{}` keeps all its levels.
    """
    years: Period | None = None
    """The first and last year to keep. By default a complete run is required and kept."""

    def years_of(self, experiment: str) -> tuple[int, int] | None:
        """Return the first and last year that a run must hold, or None if any years will do.

        Parameters
        ----------
        experiment
            A CMIP6 experiment. `years` is clipped to 1850-2014 for `historical`, and to 2015 onward
            for a scenario.
        """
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


class OwnRun(Settings):
    """One entry of `cmip6.runs`: monthly output of your own model, under any names."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: Name
    """The name by which the studies know the model."""
    experiment: Name
    """The CMIP6 experiment that the run stands for, such as `historical` or `ssp585`.

    Its monthly means must cover the years that the study needs.
    """
    member: Name
    """Any label. A scenario continues the historical run of the same label.

    In files with a member axis, it picks that member.
    """
    files: Locations = Field(min_length=1)
    """Paths, folders, URLs or `*` patterns. A CSV table holds annual global means."""
    variable: str | None = None
    """The field's name in the files, or the table's column.

    It is needed only if the files hold several fields.
    """
    stands_for: Name | None = None
    """The field's CMIP6 name, such as `tos`.

    It is needed only if neither its name nor its attributes show that, as they do for `SST`,
    `TREFHT` or `FLUT`.
    """
    select: dict[str, float | str] = {}
    """The label to pick along each extra axis, such as a depth, or a member of another label."""
    stamps: Literal["start", "end"] | None = None
    """Whether a mean is dated at the `start` or the `end` of its month.

    It is needed only if the files do not show that.
    """


class Archives(Settings):
    """Where to find the output of climate models. Only the places that you name are searched."""

    files: Locations = ()
    """Your own archive: folders, or paths and URLs with `*`.

    It holds NetCDF or Zarr under CMIP6's file names, or CSV tables of annual global means.
    """
    # Left out when empty, so that it changes no hash of a configuration that does not use it.
    runs: tuple[OwnRun, ...] = Field((), exclude_if=lambda runs: not runs)
    """Runs of your own model, in files of any name."""
    catalogue: str | None = None
    """Pangeo's catalogue of Zarr stores: `google`, `aws` (which may lag), or its CSV's URL."""
    stores: str | None = None
    """A mirror of the bucket that the catalogue's rows name.

    By default the two public buckets are read over HTTPS.
    """
    esgf: bool | Locations = Field(False, union_mode="left_to_right")
    """`true` to search ESGF, or a list of search URLs to try in turn.

    `true` tries ORNL's bridge, then CEDA, then DKRZ.
    """
    exclude: Locations = ()
    """Runs to skip, such as `CanESM5/*/r*p2f1`.

    Each is a pattern of `MODEL/EXPERIMENT/MEMBER/VARIABLE/GRID/VERSION`, or of its start.
    """
    datasets: tuple[Output, ...] = ()
    """Output to store even though no study asks for it."""

    @property
    def names_a_place(self) -> bool:
        """Whether there is anywhere to search."""
        return bool(self.files or self.runs or self.catalogue or self.esgf)

    def excludes(self, path: str) -> bool:
        """Return whether a pattern in `exclude` matches a version of a run.

        Parameters
        ----------
        path
            The version, as `MODEL/EXPERIMENT/MEMBER/VARIABLE/GRID/VERSION`.
        """
        return any(fnmatchcase(f"{path}/", f"{pattern.rstrip('/')}/*") for pattern in self.exclude)

    @model_validator(mode="after")
    def _places_are_named(self) -> Self:
        if self.stores and not self.catalogue:
            raise ValueError("`stores` needs a `catalogue`")
        if self.datasets and not self.names_a_place:
            raise ValueError(
                "`datasets` needs a place to look: `files`, `runs`, `catalogue` or `esgf`"
            )
        return self


@dataclass(frozen=True)
class Request:
    """The CMIP6 runs that a study asks for."""

    models: tuple[str, ...]
    experiments: dict[str, tuple[int, int] | None]
    """For each experiment, the first and last year that a run must hold, or None."""
    variables: tuple[str, ...]
    members: int
    """The maximum number of members of each model."""
    trim: bool = False
    """Whether to keep only the required years. Otherwise longer runs are preferred and kept."""
    means: tuple[str, ...] = ()
    """Variables, besides the fluxes, for which a table of global means will do."""
    files: tuple[str, ...] = ()
    """Folders or patterns to search in place of those that the `cmip6` section names."""
    most_years: dict[str, int] = field(default_factory=dict)
    """For some experiments, how many complete years to keep from the start of a longer run."""

    def key(self) -> dict[str, Any]:
        """Return what identifies it in a cache. The later fields count only if they are used."""
        later = ("means", "files")
        fields = asdict(self)
        del fields["most_years"]  # it shortens the chosen runs, but chooses no others
        return {name: value for name, value in fields.items() if name not in later or value}

    def includes(self, run: "Run") -> bool:
        """Return whether a run's model, experiment and variable are all requested.

        Parameters
        ----------
        run
            A run of any member.
        """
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
        """Its name, as `MODEL/EXPERIMENT/MEMBER/VARIABLE`."""
        return f"{self.model}/{self.experiment}/{self.member}/{self.variable}"


@dataclass(frozen=True)
class Origin:
    """The grid and version that were chosen for a run."""

    grid_label: str
    versions: tuple[str, ...]
    """Usually one; two if a later version continues the first; none if the files do not say."""
    years: tuple[int, int] | None
    """The first and last year to read, or None to read all."""
    entry: OwnRun | None = None
    """The entry of `cmip6.runs` that gave the run, if one did."""

    def __str__(self) -> str:
        # This text enters a dataset's citation, and so the hash of its settings.
        return f"{self.grid_label}, {' continued by '.join(self.versions) or 'version not stated'}"


def own_source(run: Run, entry: OwnRun) -> Source:
    """Return the settings that read an entry's field, and give it the run's CMIP6 name.

    Parameters
    ----------
    run
        The run that the entry stands for.
    entry
        An entry of `cmip6.runs`.
    """
    return Source(
        recipe="tradewind_recipes.sources.cmip6:OwnModel",
        variable=run.variable,
        options={"name_in_files": entry.variable, "member": entry.member},
        **entry.model_dump(include={"select", "stamps"}, exclude_none=True),
    )


def member_order(member: str) -> tuple[list[int], str]:
    """Return a sort key for r1, r2, ..., r10 that keeps each physics and forcing together.

    Parameters
    ----------
    member
        A variant label, such as `r1i1p1f1`.
    """
    numbers = [int(number) for number in re.findall(r"\d+", member)]
    return numbers[1:] + numbers[:1], member


def physics_and_forcing(member: str) -> str:
    """Return the part of a variant label that names the model's version, such as `p1f2`.

    Runs that differ in it have other physics or other forcing, and so cannot be combined.

    Parameters
    ----------
    member
        A variant label, such as `r3i1p1f2`. A label of another form gives an empty string.
    """
    found = re.search(r"p\d+(f\d+)?$", member)
    return found[0] if found else ""


@dataclass
class Inventory:
    """The result of a search: the chosen runs, and notes on what was left out."""

    runs: dict[Run, tuple[File, ...]] = field(default_factory=dict)
    """The files of each chosen run."""
    left_out: list[str] = field(default_factory=list)
    """Sentences for the user on the runs, versions and members that were left out."""
    origins: dict[Run, Origin] = field(default_factory=dict)
    run_notes: list[tuple[Run, str]] = field(default_factory=list)
    """The sentences of `left_out` that are about a single run, each with that run."""

    def why_left_out(self, model: str, experiment: str) -> list[str]:
        """List the notes on why runs of one experiment, or versions of them, were left out.

        Notes on a model or member in general, such as a variable that no member has, are only in
        `left_out`.

        Parameters
        ----------
        model
            The model's name.
        experiment
            A CMIP6 experiment, such as `historical`.
        """
        wanted = model, experiment
        return [note for run, note in self.run_notes if (run.model, run.experiment) == wanted]

    def members(self, model: str, experiment: str, *variables: str) -> list[str]:
        """List the members that have all the given variables, in the order r1, r2, ..., r10.

        Parameters
        ----------
        model
            The model's name.
        experiment
            A CMIP6 experiment, such as `historical`.
        variables
            CMIP6 variable names.
        """
        named = {run.member for run in self.runs}
        found = [
            member
            for member in named
            if all(Run(model, experiment, member, v) in self.runs for v in variables)
        ]
        return sorted(found, key=member_order)

    def ingest(self, run: Run, grid: Literal["pacific", "global", "mean"] | None) -> Ingest:
        """Declare the dataset of a chosen run. Its citation names the chosen version.

        Parameters
        ----------
        run
            A key of `runs`.
        grid
            The grid that the study works on, or None for the model's own. The run is moved to it
            only if that makes it smaller.
        """
        origin = self.origins.get(run)
        name = f"cmip6/{run.path}-{grid or 'native'}"
        if origin and origin.entry:
            source = own_source(run, origin.entry).model_copy(
                update={"grid": grid, "years": origin.years}
            )
            return Ingest(name=name, source=source, located=self.runs[run], shrink_only=True)
        return Ingest(
            name=name,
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
