"""Reducing monthly fields to events and to seasonal means on the observations' grids."""

import numpy as np
import pydantic
import xarray as xr

from tradewind.climate.calendars import annual_means, season_means
from tradewind.climate.grids import Grid
from tradewind.climate.regions import nino34
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.enso_events import FEWEST_WINTERS
from tradewind.diagnostics.teleconnection.events import events_of, years_ahead
from tradewind.diagnostics.teleconnection.settings import OBSERVED, Response
from tradewind.diagnostics.teleconnection.spectrum import QUIET
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources
from tradewind.errors import about
from tradewind.pacemaker.jobs.cases import Case, CaseJob, Field
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs


class Events(Job):
    """Classifies the forcing's years.

    Its output `events` also holds the monthly Nino3.4 SST. `winter_events` are for blocking, which
    is of winter whatever the season of the response.
    """

    name_format = "pacemaker/events"
    sst: str
    record: Period
    baseline: Period
    """The winters that set the climatology, the trend and the threshold."""
    response: Response = Response()

    def reads(self) -> list[Read]:
        # The baseline's last winter ends in the following year.
        first = self.baseline[0] - years_ahead(self.response.index_months, self.response.months)
        years = min(self.record[0], first), max(self.record[1], self.baseline[1] + 1)
        return [Read(self.sst, years, years, "`pacemaker.record` with `event_winters`")]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.sst):
            sst = inputs.field(self.sst)
            index = self.response.sst_index.of(sst)
            events = events_of(index, self.response, self.baseline)
            winter = events_of(index, self.response.in_winter, self.baseline).drop_attrs()
            # The release describes these variables, for whichever index they are of.
            threshold = {"threshold": events["index"].attrs["threshold"]}
            events = events.drop_attrs().assign(observed_nino34=nino34(sst).drop_attrs())
        events["index"].attrs = threshold
        return {"events": events, "winter_events": winter}


class Reduce(CaseJob):
    """Reduces a case's monthly fields to what the diagnostics need, on the observations' grids.

    It outputs `z500` by (member, winter). A case with SST also has `sst` by (member, winter), the
    members' mean `annual` SST, monthly `nino34` and `index`, and the `events` and `winter_events`
    of its own SST. An experiment also has `emulator`, with the provenance and, for a pacemaker,
    the nudging mask.
    """

    name_format = "pacemaker/winters/{case.name}"
    response: Response = Response()
    reference: JobRef | None = pydantic.Field(None, exclude=True)
    """The job that reduces the observations, whose grids all other cases are moved to.

    It enters the key through `dependencies`, and so is left out of the stored fields."""

    def reads(self) -> list[Read]:
        return self.case.reads("z500") + self.case.reads("sst")

    def dependencies(self) -> list[JobRef]:
        return [self.reference, *self.case.dependencies()] if self.reference else []

    def resources(self) -> Resources | None:
        return Resources(memory_gb=8) if self.reference else None

    def seconds(self) -> float:
        return len(self.case.members) * (0.3 if self.case.ensemble else 2)

    def run(self, inputs: Inputs) -> Outputs:
        case, grids = self.case, {}
        if self.reference:
            grids = {f: Grid.of(inputs.dataset(self.reference, f)[f]) for f in ("z500", "sst")}

        def regridded(maps: xr.DataArray, field: str) -> xr.DataArray:
            return (regrid(maps, grids[field]) if grids else maps).drop_attrs(deep=False)

        def seasons(field: xr.DataArray) -> xr.DataArray:
            season = self.response.months
            return season_means(field, season.first_month, season.length, "winter")

        members = []
        for member in case.members:
            height = case.monthly(inputs, member, "z500")
            sst = case.monthly(inputs, member, "sst") if case.has_sst else None
            with about(f"{case.name} ({member})"):
                parts = {"z500": xr.Dataset({"z500": regridded(seasons(height), "z500")})}
                if sst is not None:
                    index = self.response.sst_index.of(sst)
                    parts["sst"] = xr.Dataset({"sst": regridded(seasons(sst), "sst")})
                    parts["annual"] = xr.Dataset({"sst": regridded(annual_means(sst), "sst")})
                    parts["nino34"] = xr.Dataset({"nino34": nino34(sst).drop_attrs(deep=False)})
                    parts["index"] = xr.Dataset({"index": index.drop_attrs(deep=False)})
                    parts["events"] = _own_events(index, self.response, not case.forced)
                    winter = self.response.in_winter
                    parts["winter_events"] = _own_events(index, winter, not case.forced)
            members.append(parts)
            inputs.progress(len(members), len(case.members))
        numbers = xr.DataArray(np.arange(len(members)) + 1, dims="member")
        outputs = {
            name: xr.concat([parts[name] for parts in members], numbers, "all", join="inner")
            for name in members[0]
        }
        if case.has_sst:
            outputs["annual"] = outputs["annual"].mean("member", skipna=False)
        if run := case.ensemble:
            outputs["emulator"] = xr.Dataset(attrs=run.provenance(inputs))
            if case.kind == "pacemaker":
                outputs["emulator"]["nudging_mask"] = regridded(run.mask(inputs), "sst")
        return outputs


def _own_events(index: xr.DataArray, response: Response, required: bool) -> xr.Dataset:
    """Classify a member's own index. A short run is skipped unless its events are required."""
    if not required and index.size < 12 * (FEWEST_WINTERS + 1):
        return xr.Dataset()
    events = events_of(index, response)
    # The threshold scales with the index, so without ENSO it would classify rounding noise.
    quiet = events["index"].attrs["threshold"] < QUIET
    return events.assign(phase=events.phase * (not quiet)).drop_attrs()


def phases_job(case: Case) -> JobRef:
    """Return the job whose output `events` holds the ENSO phases that a case is composited on.

    Parameters
    ----------
    case
        A forced case takes the forcing's phases, and any other those of its own SST.
    """
    return Events.ref() if case.forced else Reduce.ref(case=case)


def load_winters(inputs: Inputs, case: Case, field: Field, detrend: bool) -> Winters:
    """Load a case's seasonal means with their phases.

    Parameters
    ----------
    inputs
        The inputs of a job that depends on the case's `Reduce` and `phases_job`.
    case
        The observations, an experiment or another model.
    field
        `z500` in m, or `sst` in degC.
    detrend
        Whether its composites leave out a linear trend.
    """
    maps = inputs.dataset(Reduce.ref(case=case), field)[field]
    with about(case.datasets[field][0] if case.name == OBSERVED else case.name):
        return Winters.of(maps, inputs.dataset(phases_job(case), "events"), case.forced, detrend)
