"""Jobs that turn model runs into annual anomalies of temperature and of radiative response."""

from collections.abc import Callable
from typing import Literal

import xarray as xr

from tradewind.climate.calendars import annual_means
from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, Read, Resources
from tradewind.errors import about
from tradewind.feedback import anomalies, fluxes, splits
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

AMIP = "amip-piForcing"
Runs = dict[str, dict[str, str]]
"""For each member, the dataset of each variable."""


class FromRuns(Job):
    runs: Runs
    forcing: Runs
    """The runs whose mean fluxes are the forcing. None if it is constant."""
    years: Period
    reference: Period

    def reads(self) -> list[Read]:
        return self._reads(self.runs, self.forcing)

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return len(self.runs)

    def _reads(self, *groups: Runs) -> list[Read]:
        names = (name for runs in groups for run in runs.values() for name in run.values())
        return [Read(name, self.years, self.years, "`years` in `feedback`") for name in names]

    def _responses(
        self, inputs: Inputs, forcing_runs: Runs, grid: Literal["mean", "global"]
    ) -> Callable[[dict[str, str]], xr.DataArray]:
        """The function from a run's datasets to its response along `component`."""

        def flux(run: dict[str, str]) -> xr.DataArray:
            names = run.keys() - {"tas"}
            return fluxes.components({v: annual_means(inputs.field(run[v], grid)) for v in names})

        forcing = sum(map(flux, forcing_runs.values()), 0.0) / max(len(forcing_runs), 1)
        return lambda run: anomalies.response(flux(run), forcing, self.reference)

    def _members(self, inputs: Inputs) -> xr.Dataset:
        response = self._responses(inputs, self.forcing, "mean")

        def member(name: str) -> xr.Dataset:
            run = self.runs[name]
            with about(run["tas"]):
                annual = annual_means(inputs.field(run["tas"], "global"))
                maps = anomalies.complete_maps(annual, self.reference)
            return maps.assign(response=response(run))

        return along("member", list(self.runs), member)


class ModelSamples(FromRuns):
    """Historical runs, with whole members held out."""

    name_format = "feedback/samples/{model}"
    model: str

    def run(self, inputs: Inputs) -> Outputs:
        samples = self._members(inputs).sel(component="net", drop=True)
        return {"samples": samples.assign(role=self._roles(samples))}

    def _roles(self, samples: xr.Dataset) -> xr.Variable:
        return xr.Variable(("member", "year"), splits.split(len(self.runs), samples.year.values))


class AmipSamples(ModelSamples):
    """An amip-piForcing run. All share one ocean, so all hold out the same years."""

    name_format = "feedback/amip-samples/{model}"
    block: int
    seed: int

    def _roles(self, samples: xr.Dataset) -> xr.Variable:
        roles = splits.split_years(samples.year.values, self.block, self.seed)
        return xr.Variable(("member", "year"), roles[None])
