"""The cases that are diagnosed: the observations, the emulator's experiments and other models."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

import pydantic
import xarray as xr

from tradewind.climate.calendars import Years, monthly
from tradewind.diagnostics.blocking.days import Days
from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.engine.job import Inputs, Job, JobRef, Read
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.jobs import heights
from tradewind.pacemaker.jobs.ensembles import Ensemble, ensembles
from tradewind.pacemaker.study_settings import Kind, PacemakerStudySettings
from tradewind.settings import Period, Settings

Field = Literal["z500", "sst", "daily"]
_FEWEST_YEARS = 5
"""Fewer years cannot hold two winters of each ENSO phase."""


class Case(Settings):
    """An ensemble or a reanalysis under evaluation, whether it comes from runs or from datasets."""

    name: str
    kind: Kind | Literal["observed"]
    years: Period
    """The years that were asked for. A dataset may hold fewer."""
    forced: bool
    """Whether every member takes the ENSO events of the forcing, and not those of its own SST."""
    ensemble: Ensemble | None = None
    datasets: dict[Field, tuple[str, ...]] = {}
    """If it has no ensemble: for each field, the dataset of each member."""

    @property
    def members(self) -> tuple[str, ...]:
        """The members' labels: their numbers in an experiment, or else their Z500 datasets."""
        return tuple(map(str, self.ensemble.members)) if self.ensemble else self.datasets["z500"]

    @property
    def has_sst(self) -> bool:
        """Whether it has SST. Another model that takes the observed events need not."""
        return bool(self.ensemble or self.datasets["sst"])

    @property
    def may_be_daily(self) -> bool:
        """Whether it may have daily Z500. For a dataset, `has_daily` knows only after ingest."""
        return self.ensemble.daily if self.ensemble else True

    def reads(self, field: Field, members: Sequence[str] | None = None) -> list[Read]:
        """Return the datasets that a job must declare to load a field. An experiment needs none.

        Parameters
        ----------
        field
            Monthly Z500, monthly SST, or `daily` Z500.
        members
            Some of `members`. By default all.
        """
        if self.ensemble or not self.datasets[field]:
            return []
        setting = "record" if self.name == OBSERVED else f"diagnostics.models.{self.name}"
        purpose = f"`pacemaker.{setting}`"
        names = (self._dataset(field, member) for member in members or self.members)
        # A shorter record is a trial of the emulator, which must run although it has no composite.
        fewest = min(_FEWEST_YEARS, self.years[1] + 1 - self.years[0]) if field == "z500" else 1
        return [Read(name, self.years, purpose=purpose, fewest=fewest) for name in names]

    def dependencies(self, members: Sequence[str] | None = None) -> list[JobRef]:
        """Return the runs that a job must depend on to load some members. Datasets need none.

        Parameters
        ----------
        members
            Some of `members`. By default all.
        """
        if not self.ensemble:
            return []
        return list(dict.fromkeys(self.ensemble.job(int(m)) for m in members or self.members))

    def monthly(self, inputs: Inputs, member: str, field: Literal["z500", "sst"]) -> xr.DataArray:
        """Load a member's monthly means on their own grid.

        Parameters
        ----------
        inputs
            The inputs of a job that declares the case's `reads` and `dependencies`.
        member
            One of `members`.
        field
            `z500` in m, or `sst` in degC.
        """
        if self.ensemble:
            return self.ensemble.monthly(inputs, int(member), field)
        name = self._dataset(field, member)
        if field == "z500":
            return heights.months_of(inputs, name)
        with about(name):
            return monthly(inputs.field(name))

    def has_daily(self, inputs: Inputs, member: str) -> bool:
        """Return whether a member's Z500 has daily or shorter time steps.

        Parameters
        ----------
        inputs
            The inputs of a job that declares the case's `reads` and `dependencies`.
        member
            One of `members`.
        """
        if self.ensemble:
            return self.ensemble.daily
        return inputs.periods[self._dataset("daily", member)][0].frequency in ("day", "other")

    def daily(self, inputs: Inputs, member: str) -> Days:
        """Open a member's daily Z500 in m, on its own grid and over its complete years.

        Parameters
        ----------
        inputs
            The inputs of a job that declares the case's `reads` and `dependencies`.
        member
            One of `members`.
        """

        def load(wanted: Years) -> xr.DataArray:
            inputs.progress(wanted[1] + 1 - years[0], years[1] + 1 - years[0])
            if self.ensemble:
                return self.ensemble.daily_z500(inputs, int(member), wanted)
            return heights.days_of(inputs, self._dataset("daily", member), wanted)

        held = None if self.ensemble else inputs.periods[self._dataset("daily", member)][1]
        years = held or self.years
        return heights.in_parts(load, years)

    def _dataset(self, field: Field, member: str) -> str:
        return self.datasets[field][self.members.index(member)]


class CaseJob(Job):
    """A job that works on one case."""

    model_config = pydantic.ConfigDict(serialize_by_alias=True)
    # The keys of stored jobs hold this field as `subject`. Another name would rerun them all.
    case: Case = pydantic.Field(serialization_alias="subject")


def all_cases(settings: PacemakerStudySettings, datasets: Collection[str]) -> list[Case]:
    """Return the observations, then the diagnosed experiments, then the other models.

    Parameters
    ----------
    settings
        The `pacemaker` section.
    datasets
        The names of all the datasets that `sources` yields.

    Raises
    ------
    TradewindError
        If a model's members of SST do not match its members of Z500.
    """
    wanted = settings.diagnostics

    def case(name: str, kind: Kind | Literal["observed"], years: Years, **data: Any) -> Case:
        # A control run has no ENSO of its own, so it always takes the observed events.
        forced = kind in ("observed", "control") or (kind != "free" and wanted.events == "forcing")
        return Case(name=name, kind=kind, years=years, forced=forced, **data)

    daily = wanted.daily_height or settings.height
    observed = {"z500": (settings.height,), "sst": (settings.sst,), "daily": (daily,)}
    cases = [case(OBSERVED, "observed", settings.record, datasets=observed)]
    for run in ensembles(settings):
        if run.name in settings.diagnosed:
            kind: Kind = "pacemaker" if run.name == "pacemaker-other" else run.name
            cases.append(case(run.name, kind, run.years, ensemble=run))
    for name, model in wanted.models.items():
        sources = model.height or (name,)
        z500 = tuple(d for s in sources for d in source_parts(datasets, s, "z500") or [s])
        sst = tuple(d for s in model.sst for d in source_parts(datasets, s, "sst") or [s])
        sst = sst or tuple(d for s in sources for d in source_parts(datasets, s, "sst"))
        fields = {"z500": z500, "sst": sst, "daily": z500}
        cases.append(case(name, model.kind, model.years or settings.record, datasets=fields))
        # SST is optional only for a model that takes the observed events.
        if len(sst) != len(z500) and (sst or not cases[-1].forced):
            raise TradewindError(
                f"pacemaker.diagnostics.models.{name}: has {len(z500)} member(s) of Z500 and "
                f"{len(sst)} of SST. Give `sst` one source for each of `height`, in the same order."
            )
    return cases


def source_parts(datasets: Collection[str], source: str, field: str) -> tuple[str, ...]:
    """Return one field's dataset for each member of a source. A source without members has none.

    Parameters
    ----------
    datasets
        The names of all the datasets that `sources` yields.
    source
        An entry of `sources`.
    field
        The last part of the datasets' names, such as `sst`.
    """
    return tuple(d for d in datasets if d.startswith(f"{source}/") and d.endswith(f"/{field}"))
