"""The pacemaker run's Nino3.4 and winter means."""

import xarray as xr

from tradewind.climate.calendars import winter_means
from tradewind.climate.regions import nino34
from tradewind.jobs.job import Inputs, Job
from tradewind.jobs.pacemaker.ensembles import Ensemble
from tradewind.store.artifacts import Outputs


class Summarise(Job):
    ensemble: Ensemble

    @property
    def name(self) -> str:
        return "pacemaker/simulate"

    def after(self) -> list[str]:
        return self.ensemble.jobs

    def run(self, inputs: Inputs) -> Outputs:
        members = [
            xr.Dataset(
                {
                    "nino34": nino34(self.ensemble.monthly(inputs, member, "sst")),
                    "height": winter_means(self.ensemble.monthly(inputs, member, "z500")),
                }
            ).expand_dims(member=[member])
            for member in self.ensemble.members
        ]
        return {"run": xr.concat(members, "member")}
