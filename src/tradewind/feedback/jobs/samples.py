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
"""The name of each dataset, by member and then by variable."""


class RunsJob(Job):
    """The base of jobs that read the temperature and fluxes of model runs."""

    runs: Runs
    forcing: Runs
    """The runs whose mean fluxes are the forcing. Empty if the forcing is constant."""
    years: Period
    reference: Period

    def reads(self) -> list[Read]:
        return self._reads(self.runs, self.forcing)

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return len(self.runs)

    def _reads(self, *groups: Runs) -> list[Read]:
        names = (name for runs in groups for run in runs.values() for name in run.values())
        return [Read(name, self.years, self.years, "`years` in `feedback`") for name in names]

    def _responses(
        self, inputs: Inputs, forcing_runs: Runs, grid: Literal["mean", "global"]
    ) -> Callable[[dict[str, str]], xr.DataArray]:
        """Return a function that loads a run's radiative response along `component`."""

        def flux(run: dict[str, str]) -> xr.DataArray:
            names = run.keys() - {"tas"}
            return fluxes.components({v: annual_means(inputs.field(run[v], grid)) for v in names})

        # With no forcing runs this is 0. A constant forcing cancels in the anomaly anyway.
        forcing = sum(map(flux, forcing_runs.values()), 0.0) / max(len(forcing_runs), 1)
        return lambda run: anomalies.response(flux(run), forcing, self.reference)

    def _members(self, inputs: Inputs) -> xr.Dataset:
        """Load every run's anomaly `maps`, global `temperature` and `response` along `member`."""
        response = self._responses(inputs, self.forcing, "mean")

        def member(name: str) -> xr.Dataset:
            run = self.runs[name]
            with about(run["tas"]):
                annual = annual_means(inputs.field(run["tas"], "global"))
                maps = anomalies.complete_maps(annual, self.reference)
            return maps.assign(response=response(run))

        return along("member", list(self.runs), member)


class ModelSamples(RunsJob):
    """Prepares a model's historical runs for training, with entire members held out."""

    name_format = "feedback/samples/{model}"
    model: str

    def run(self, inputs: Inputs) -> Outputs:
        samples = self._members(inputs).sel(component="net", drop=True)
        return {"samples": samples.assign(role=self._roles(samples))}

    def _roles(self, samples: xr.Dataset) -> xr.Variable:
        return xr.Variable(("member", "year"), splits.split(len(self.runs), samples.year.values))


class AmipSamples(ModelSamples):
    """Prepares a model's amip-piForcing run for fine-tuning.

    All such runs have the same prescribed ocean, so every model holds out the same years.
    """

    name_format = "feedback/amip-samples/{model}"
    block: int
    """The number of consecutive years that share a role."""
    seed: int

    def _roles(self, samples: xr.Dataset) -> xr.Variable:
        roles = splits.split_years(samples.year.values, self.block, self.seed)
        return xr.Variable(("member", "year"), roles[None])
