"""The pacemaker study's jobs and its release. Its periods are pinned: new months touch nothing."""

from tradewind.climate.calendars import winter_means
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box, box_mean, nino34, pattern_correlation
from tradewind.enso.events import classify
from tradewind.errors import about
from tradewind.jobs.descriptions import describe
from tradewind.jobs.job import Inputs, Job, Publication, Read
from tradewind.jobs.pacemaker.ensembles import Ensemble
from tradewind.jobs.pacemaker.experiments import z500
from tradewind.pacemaker.settings import PacemakerSettings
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


def jobs(settings: PacemakerSettings, ensembles: list[Ensemble]) -> list[Job]:
    first, last = settings.record
    baseline = settings.event_winters or (first, last - 1)
    return [
        Events(sst=settings.sst, record=settings.record, baseline=baseline),
        Diagnose(settings=settings),
    ]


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
        reanalysis = winter_means(z500(inputs, self.settings.height))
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
