"""The jobs that fit an emulator and run its experiments."""

import xarray as xr

from tradewind.climate.calendars import monthly
from tradewind.climate.regions import nino34
from tradewind.errors import TradewindError, about
from tradewind.jobs.job import Inputs, Job, Read
from tradewind.pacemaker.experiment import pacific_nudging, simulate
from tradewind.pacemaker.linear import LinearEmulator
from tradewind.pacemaker.settings import LinearSettings
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs


def z500(inputs: Inputs, name: str) -> xr.DataArray:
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
        emulator = LinearEmulator.fit(sst, z500(inputs, self.height), self.emulator)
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
