"""The pacemaker study's jobs and its release. Its periods are pinned: new months touch nothing."""

import xarray as xr

from tradewind.climate.calendars import monthly, winter_means
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box, box_mean, nino34, pattern_correlation
from tradewind.enso.events import classify
from tradewind.errors import TradewindError, about
from tradewind.jobs.descriptions import describe
from tradewind.jobs.job import Inputs, Job, Publication, Read
from tradewind.pacemaker.experiment import pacific_nudging, simulate
from tradewind.pacemaker.linear import LinearEmulator
from tradewind.pacemaker.settings import LinearSettings, PacemakerSettings
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs
from tradewind.teleconnection.composite import composite

_NORTH_PACIFIC = Box("North Pacific", 30, 65, 160, 230)
VARIABLES = {
    "composite": ("DJF Z500, El Nino less La Nina, mean over members", "m"),
    "member_composite": ("the composite of each member", "m"),
    "observed_composite": ("the reanalysis' composite, on the winters it shares with the run", "m"),
    "shared_composite": ("the members' mean composite on those winters", "m"),
    "pattern_correlation": ("correlation of those two north of 20N; in sample", "1"),
    "phase": ("ENSO phase of the forcing", "1"),
    "index": ("detrended November-January Nino3.4 anomaly of the forcing", "K"),
    "nino34": ("Nino3.4 SST of each member", "degC"),
    "observed_nino34": ("Nino3.4 SST of the forcing", "degC"),
}


def jobs(settings: PacemakerSettings) -> list[Job]:
    first, last = settings.record
    return [
        Fit(sst=settings.sst, height=settings.height, emulator=settings.emulator),
        Simulate(
            sst=settings.sst,
            forced=settings.forced,
            **settings.model_dump(include={"record", "members", "seed", "nudging_days"}),
        ),
        Events(
            sst=settings.sst,
            record=settings.record,
            baseline=settings.event_winters or (first, last - 1),
        ),
        Diagnose(settings=settings),
    ]


def _z500(inputs: Inputs, name: str) -> xr.DataArray:
    with about(name):
        height = monthly(inputs.field(name))
        if "level" in height.dims and 500 in height.level:
            height = height.sel(level=500, drop=True)
        if height.dims != ("time", "lat", "lon") or not 4500 < height.mean(skipna=False) < 6200:
            raise TradewindError("is not a complete 500 hPa height on a regular grid. Give one.")
    return height


class Fit(Job):
    sst: str
    height: str
    emulator: LinearSettings

    @property
    def name(self) -> str:
        return "pacemaker/fit"

    def reads(self) -> list[Read]:
        fit = self.emulator.fit
        return [Read(name, fit, fit, "the emulator's fit") for name in (self.sst, self.height)]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.sst):
            sst = monthly(inputs.field(self.sst))
            nino34(sst)  # refuses what is no SST of the tropical Pacific
        emulator = LinearEmulator.fit(sst, _z500(inputs, self.height), self.emulator)
        return {"emulator": emulator.to_bytes()}


class Simulate(Job):
    sst: str
    forced: Period
    record: Period
    members: int
    seed: int
    nudging_days: float

    @property
    def name(self) -> str:
        return "pacemaker/simulate"

    def reads(self) -> list[Read]:
        return [Read(self.sst, self.forced, self.forced, "the run with its adjustment")]

    def after(self) -> list[str]:
        return ["pacemaker/fit"]

    def seconds(self) -> float:
        return self.members

    def run(self, inputs: Inputs) -> Outputs:
        emulator = LinearEmulator.from_bytes(inputs.file("pacemaker/fit", "emulator"))
        sst = inputs.field(self.sst)
        nudging = pacific_nudging(emulator, sst, self.nudging_days)
        months, first = sst.time.values, self.record[0]
        run = simulate(emulator, nudging, months, first, self.members, self.seed, inputs.progress)
        return {"run": run}


class Events(Job):
    sst: str
    record: Period
    baseline: Period

    @property
    def name(self) -> str:
        return "pacemaker/events"

    def reads(self) -> list[Read]:
        years = min(self.record[0], self.baseline[0]), max(self.record[1], self.baseline[1] + 1)
        return [Read(self.sst, years, years, "the record with its event winters")]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.sst):
            index = nino34(inputs.field(self.sst))
            events = classify(index, self.baseline)
        return {"events": events.assign(observed_nino34=index.drop_attrs())}


class Diagnose(Publication):
    study = "pacemaker"
    settings: PacemakerSettings

    def reads(self) -> list[Read]:
        return [Read(self.settings.height, self.settings.record)]

    def after(self) -> list[str]:
        return ["pacemaker/simulate", "pacemaker/events"]

    def run(self, inputs: Inputs) -> Outputs:
        run = inputs.dataset("pacemaker/simulate", "run")
        events = inputs.dataset("pacemaker/events", "events").sel(time=run.time)
        reanalysis = winter_means(_z500(inputs, self.settings.height))
        members = composite(run.height, events.phase)
        with about(self.settings.height):
            observed = composite(reanalysis, events.phase)
        shared = composite(run.height.sel(winter=reanalysis.winter), events.phase)
        result = events.assign(
            composite=members.mean("member", keep_attrs=True),
            member_composite=members,
            observed_composite=observed,
            shared_composite=shared.mean("member", keep_attrs=True),
            nino34=run.nino34,
        )
        north = Box("north of 20N", 20, 90, 0, 360)
        result["pattern_correlation"] = pattern_correlation(
            result.shared_composite, observed, north
        )
        with about(self.settings.height):
            box_mean(observed, _NORTH_PACIFIC)  # refuses a field that does not cover it
        low = result.composite.values[_NORTH_PACIFIC.contains(Grid.of(observed))].min()
        first, last = self.settings.record
        return {
            "result": describe(result, VARIABLES, self.settings).assign_attrs(
                title="ENSO composite of a Pacific pacemaker experiment",
                references="Hua et al., Extratropical Atmospheric Circulation Response to ENSO in "
                "Deep Learning Pacific Pacemaker Experiments",
                headline=(
                    f"North Pacific low of the Z500 composite, {first}-{last}: {low:.0f} m. From "
                    f"{self.settings.members} member(s) of the linear emulator, a stand-in for "
                    f"DLESyM; its pattern correlates {result.pattern_correlation:.2f} with "
                    f"{self.settings.height} north of 20N, in sample. This is no forecast."
                ),
                emulator="built-in linear inverse model",
                seed=self.settings.seed,
            )
        }
