"""Reducing monthly fields to ENSO events and to winter means on the observations' grids."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import annual_means, winter_means
from tradewind.climate.grids import Grid
from tradewind.climate.regions import nino34
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.enso_events import FEWEST_WINTERS, classify
from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.diagnostics.teleconnection.spectrum import QUIET
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.engine.job import Inputs, Job, Read, Resources
from tradewind.errors import about
from tradewind.pacemaker.jobs.cases import EVENTS_JOB, Case, Field
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

OBSERVED_WINTERS = f"pacemaker/winters/{OBSERVED}"


class Events(Job):
    sst: str
    record: Period
    baseline: Period

    @property
    def name(self) -> str:
        return EVENTS_JOB

    def reads(self) -> list[Read]:
        years = min(self.record[0], self.baseline[0]), max(self.record[1], self.baseline[1] + 1)
        return [Read(self.sst, years, years, "`pacemaker.record` with `event_winters`")]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.sst):
            index = nino34(inputs.field(self.sst))
            events = classify(index, self.baseline)
        return {"events": events.assign(observed_nino34=index.drop_attrs())}


class Reduce(Job):
    """Outputs `z500` and `sst` by (member, winter), `annual` SST, `nino34` and its own `events`."""

    subject: Case

    @property
    def name(self) -> str:
        return self.subject.winters_job

    def reads(self) -> list[Read]:
        return self.subject.reads("z500") + self.subject.reads("sst")

    def after(self) -> list[str]:
        return [] if self.subject.name == OBSERVED else [OBSERVED_WINTERS, *self.subject.after()]

    def needs(self) -> Resources | None:
        return None if self.subject.name == OBSERVED else Resources(memory_gb=8)

    def seconds(self) -> float:
        return len(self.subject.members) * (0.3 if self.subject.ensemble else 2)

    def run(self, inputs: Inputs) -> Outputs:
        subject, grids = self.subject, {}
        if subject.name != OBSERVED:
            grids = {f: Grid.of(inputs.dataset(OBSERVED_WINTERS, f)[f]) for f in ("z500", "sst")}

        def moved(maps: xr.DataArray, field: str) -> xr.DataArray:
            return (regrid(maps, grids[field]) if grids else maps).drop_attrs(deep=False)

        members = []
        for member in subject.members:
            height = subject.monthly(inputs, member, "z500")
            sst = subject.monthly(inputs, member, "sst") if subject.has_sst else None
            with about(f"{subject.name} ({member})"):
                parts = {"z500": xr.Dataset({"z500": moved(winter_means(height), "z500")})}
                if sst is not None:
                    index = nino34(sst)
                    parts["sst"] = xr.Dataset({"sst": moved(winter_means(sst), "sst")})
                    parts["annual"] = xr.Dataset({"sst": moved(annual_means(sst), "sst")})
                    parts["nino34"] = xr.Dataset({"nino34": index.drop_attrs(deep=False)})
                    parts["events"] = _own_events(index, required=not subject.forced)
            members.append(parts)
            inputs.progress(len(members), len(subject.members))
        numbers = xr.DataArray(np.arange(len(members)) + 1, dims="member")
        outputs = {
            name: xr.concat([parts[name] for parts in members], numbers, "all", join="inner")
            for name in members[0]
        }
        if subject.has_sst:
            outputs["annual"] = outputs["annual"].mean("member", skipna=False)
        if run := subject.ensemble:
            outputs["emulator"] = xr.Dataset(attrs=run.provenance(inputs))
            if subject.kind == "pacemaker":
                outputs["emulator"]["nudging_mask"] = moved(run.mask(inputs), "sst")
        return outputs


def _own_events(index: xr.DataArray, required: bool) -> xr.Dataset:
    """A run without ENSO has no events, and a forced one may be too short to classify."""
    if not required and index.size < 12 * (FEWEST_WINTERS + 1):
        return xr.Dataset()
    events = classify(index)
    quiet = events["index"].attrs["threshold"] < QUIET
    return events.assign(phase=events.phase * (not quiet)).drop_attrs()


def load(inputs: Inputs, subject: Case, field: Field) -> Winters:
    """A field's winters with their phases. Needs the subject's `winters_job` and `phases_job`."""
    maps = inputs.dataset(subject.winters_job, field)[field]
    with about(subject.datasets[field][0] if subject.name == OBSERVED else subject.name):
        return Winters.of(maps, inputs.dataset(subject.phases_job, "events"), subject.forced)
