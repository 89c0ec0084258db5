"""What is diagnosed: the observations, an emulator's experiments, and other models' output."""

from collections.abc import Collection, Sequence
from typing import Literal

import xarray as xr

from tradewind.climate.calendars import Years, monthly
from tradewind.diagnostics.blocking.days import Days
from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.engine.job import Inputs, Read
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.jobs import heights
from tradewind.pacemaker.jobs.ensembles import Ensemble
from tradewind.pacemaker.study_settings import Kind, Model, PacemakerStudySettings
from tradewind.settings import Period, Settings

Field = Literal["z500", "sst", "daily"]
EVENTS_JOB = "pacemaker/events"
_FEWEST_YEARS = 5
"""Fewer years cannot hold two winters of each ENSO phase."""


class Case(Settings):
    """Members' fields and ENSO phases, whether they come from runs or from datasets."""

    name: str
    kind: Kind | Literal["observed"]
    years: Period
    """Those asked for. A dataset may hold fewer."""
    forced: bool
    """Whether every member takes the forcing's events."""
    ensemble: Ensemble | None = None
    datasets: dict[Field, tuple[str, ...]] = {}
    """Without an ensemble, one of each field for each member."""

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(map(str, self.ensemble.members)) if self.ensemble else self.datasets["z500"]

    @property
    def has_sst(self) -> bool:
        return bool(self.ensemble or self.datasets["sst"])

    @property
    def may_be_daily(self) -> bool:
        """A dataset's time step is known only once it is ingested: see `has_daily`."""
        return self.ensemble.daily if self.ensemble else True

    @property
    def winters_job(self) -> str:
        return f"pacemaker/winters/{self.name}"

    @property
    def phases_job(self) -> str:
        return EVENTS_JOB if self.forced else self.winters_job

    def reads(self, field: Field, members: Sequence[str] | None = None) -> list[Read]:
        if self.ensemble or not self.datasets[field]:
            return []
        own = self.name == OBSERVED
        purpose = "`pacemaker.record`" if own else f"`pacemaker.diagnostics.models.{self.name}`"
        names = (self._dataset(field, member) for member in members or self.members)
        # A shorter record is a trial of the emulator, which must run although it has no composite.
        fewest = min(_FEWEST_YEARS, self.years[1] + 1 - self.years[0]) if field == "z500" else 1
        return [Read(name, self.years, purpose=purpose, fewest=fewest) for name in names]

    def after(self, members: Sequence[str] | None = None) -> list[str]:
        if not self.ensemble:
            return []
        return list(dict.fromkeys(self.ensemble.job(int(m)) for m in members or self.members))

    def monthly(self, inputs: Inputs, member: str, field: Literal["z500", "sst"]) -> xr.DataArray:
        if self.ensemble:
            return self.ensemble.monthly(inputs, int(member), field)
        name = self._dataset(field, member)
        if field == "z500":
            return heights.months_of(inputs, name)
        with about(name):
            return monthly(inputs.field(name))

    def has_daily(self, inputs: Inputs, member: str) -> bool:
        if self.ensemble:
            return self.ensemble.daily
        return inputs.periods[self._dataset("daily", member)][0].frequency in ("day", "other")

    def daily(self, inputs: Inputs, member: str) -> Days:
        """Z500 in m on its own grid, over the complete years that it has."""

        def load(wanted: Years) -> xr.DataArray:
            inputs.progress(wanted[1] + 1 - years[0], years[1] + 1 - years[0])
            if self.ensemble:
                return self.ensemble.daily_z500(inputs, int(member), wanted)
            return heights.days_of(inputs, self._dataset("daily", member), wanted)

        held = None if self.ensemble else inputs.periods[self._dataset("daily", member)][1]
        years = held or self.years
        return heights.in_parts(load, years)

    def phases(self, inputs: Inputs) -> xr.DataArray:
        """1 for El Nino and -1 for La Nina, by (member, winter). Needs `phases_job`."""
        phase = inputs.dataset(self.phases_job, "events").phase
        if self.forced:
            phase = phase.expand_dims(member=len(self.members))
        return phase.assign_coords(member=list(self.members))

    def _dataset(self, field: Field, member: str) -> str:
        return self.datasets[field][self.members.index(member)]


def subjects(
    settings: PacemakerStudySettings, ensembles: Sequence[Ensemble], datasets: Collection[str]
) -> list[Case]:
    """The observations, then the experiments, then the other models."""
    wanted = settings.diagnostics

    def forced(kind: str) -> bool:
        return kind == "control" or (kind != "free" and wanted.events == "forcing")

    fields: dict[Field, tuple[str, ...]] = {
        "z500": (settings.height,),
        "sst": (settings.sst,),
        "daily": (wanted.daily_height or settings.height,),
    }
    found = [
        Case(name=OBSERVED, kind="observed", years=settings.record, forced=True, datasets=fields)
    ]
    for run in (run for run in ensembles if run.name in settings.diagnosed):
        kind: Kind = "pacemaker" if run.name == "pacemaker-other" else run.name
        found.append(
            Case(name=run.name, kind=kind, years=run.years, forced=forced(kind), ensemble=run)
        )
    for name, model in wanted.models.items():
        with about(f"pacemaker.diagnostics.models.{name}"):
            fields = _datasets(name, model, datasets, needs_sst=not forced(model.kind))
        years = model.years or settings.record
        found.append(
            Case(
                name=name, kind=model.kind, years=years, forced=forced(model.kind), datasets=fields
            )
        )
    return found


def _datasets(
    name: str, model: Model, datasets: Collection[str], needs_sst: bool
) -> dict[Field, tuple[str, ...]]:
    def parts(source: str, field: str) -> list[str]:
        return [d for d in datasets if d.startswith(f"{source}/") and d.endswith(f"/{field}")]

    sources = model.height or (name,)
    z500s = tuple(part for s in sources for part in parts(s, "z500") or [s])
    if model.sst:
        ssts = tuple(part for s in model.sst for part in parts(s, "sst") or [s])
    else:
        ssts = tuple(part for s in sources for part in parts(s, "sst"))
    if len(ssts) != len(z500s) and (ssts or needs_sst):
        raise TradewindError(
            f"has {len(z500s)} member(s) of Z500 and {len(ssts)} of SST. "
            "Give `sst` one source for each of `height`, in the same order."
        )
    return {"z500": z500s, "sst": ssts, "daily": z500s}
