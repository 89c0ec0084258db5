"""Reducing monthly fields to ENSO events and to winter means on the observations' grids."""

import numpy as np
import pydantic
import xarray as xr

from tradewind.climate.calendars import annual_means, winter_means
from tradewind.climate.grids import Grid
from tradewind.climate.regions import nino34
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.enso_events import FEWEST_WINTERS, classify
from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.diagnostics.teleconnection.spectrum import QUIET
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources
from tradewind.errors import about
from tradewind.pacemaker.jobs.cases import Case, CaseJob, Field
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs


class Events(Job):
    """Classifies the forcing's winters. Its output `events` also holds the monthly Nino3.4 SST."""

    name_format = "pacemaker/events"
    sst: str
    record: Period
    baseline: Period
    """The winters that set the climatology, the trend and the threshold."""

    def reads(self) -> list[Read]:
        # The baseline's last winter ends in the following year.
        years = min(self.record[0], self.baseline[0]), max(self.record[1], self.baseline[1] + 1)
        return [Read(self.sst, years, years, "`pacemaker.record` with `event_winters`")]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.sst):
            index = nino34(inputs.field(self.sst))
            events = classify(index, self.baseline)
        return {"events": events.assign(observed_nino34=index.drop_attrs())}


class Reduce(CaseJob):
    """Reduces a case's monthly fields to what the diagnostics need, on the observations' grids.

    It outputs `z500` by (member, winter). A case with SST also has `sst` by (member, winter), the
    members' mean `annual` SST, monthly `nino34` and the `events` of its own SST. An experiment also
    has `emulator`, with the provenance and, for a pacemaker, the nudging mask.
    """

    name_format = "pacemaker/winters/{case.name}"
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

        members = []
        for member in case.members:
            height = case.monthly(inputs, member, "z500")
            sst = case.monthly(inputs, member, "sst") if case.has_sst else None
            with about(f"{case.name} ({member})"):
                parts = {"z500": xr.Dataset({"z500": regridded(winter_means(height), "z500")})}
                if sst is not None:
                    index = nino34(sst)
                    parts["sst"] = xr.Dataset({"sst": regridded(winter_means(sst), "sst")})
                    parts["annual"] = xr.Dataset({"sst": regridded(annual_means(sst), "sst")})
                    parts["nino34"] = xr.Dataset({"nino34": index.drop_attrs(deep=False)})
                    parts["events"] = _own_events(index, required=not case.forced)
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


def _own_events(index: xr.DataArray, required: bool) -> xr.Dataset:
    """Classify a member's own Nino3.4. A short run is skipped unless its events are required."""
    if not required and index.size < 12 * (FEWEST_WINTERS + 1):
        return xr.Dataset()
    events = classify(index)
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


def load_winters(inputs: Inputs, case: Case, field: Field) -> Winters:
    """Load a case's DJF means with their ENSO phases.

    Parameters
    ----------
    inputs
        The inputs of a job that depends on the case's `Reduce` and `phases_job`.
    case
        The observations, an experiment or another model.
    field
        `z500` in m, or `sst` in degC.
    """
    maps = inputs.dataset(Reduce.ref(case=case), field)[field]
    with about(case.datasets[field][0] if case.name == OBSERVED else case.name):
        return Winters.of(maps, inputs.dataset(phases_job(case), "events"), case.forced)
