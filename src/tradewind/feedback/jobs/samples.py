"""Jobs that turn model runs into annual anomalies of temperature and of radiative response."""

from collections.abc import Callable, Collection
from functools import cache
from typing import Literal

import xarray as xr

from tradewind.climate.calendars import annual_means
from tradewind.cmip6 import member_order, physics_and_forcing
from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, Read, Resources
from tradewind.errors import about
from tradewind.feedback import anomalies, fluxes, splits
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

AMIP = "amip-piForcing"
SCENARIO = "ssp245"
"""The scenario that piClim-histall follows after 2014, and so the one whose forcing is known."""
Runs = dict[str, dict[str, str]]
"""The name of each dataset, by member and then by variable."""
Grid = Literal["mean", "global"]

_FREEZING = -1.8
"""In degC. A colder surface is sea ice, and this is the temperature of the water under it."""


def forcing_of(member: str, candidates: Collection[str]) -> list[str]:
    """Choose the forcing runs of the model version that is closest to a member's.

    That is the same physics and forcing label, or else the same physics, or else the first version.
    Versions are never averaged, since their forcings differ.

    Parameters
    ----------
    member
        A variant label, such as `r1i1p1f1`.
    candidates
        The variant labels of the model's forcing runs.
    """
    wanted = physics_and_forcing(member)

    def rank(label: str) -> tuple[bool, bool]:
        return label != wanted, label.partition("f")[0] != wanted.partition("f")[0]

    ordered = sorted(candidates, key=member_order)
    closest = min(map(physics_and_forcing, ordered), key=rank, default="")
    return [candidate for candidate in ordered if physics_and_forcing(candidate) == closest]


class RunsJob(Job):
    """The base of jobs that read the temperature and fluxes of model runs."""

    version = 2
    runs: Runs
    forcing: Runs
    """The runs whose mean fluxes are the forcing. Empty if the forcing is constant."""
    years: Period
    reference: Period
    latitude: float | None = None
    """For the SST monitor, which reads the ocean up to this latitude."""

    def reads(self) -> list[Read]:
        return self._reads(self.years, self.runs, self.forcing)

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return len(self.runs)

    def _reads(self, years: Period, *groups: Runs) -> list[Read]:
        names = (name for runs in groups for run in runs.values() for name in run.values())
        return [Read(name, years, years, "`years` in `feedback`") for name in names]

    def _annual(
        self, inputs: Inputs, runs: Runs, member: str, variable: str, grid: Grid
    ) -> xr.DataArray:
        field = inputs.field(runs[member][variable], grid)
        return annual_means(field.clip(_FREEZING) if variable == "ts" else field)

    def _responses(
        self, inputs: Inputs, runs: Runs, forcing_runs: Runs, grid: Grid
    ) -> Callable[[str], xr.DataArray]:
        """Return a function that loads a member's radiative response along `component`."""

        def flux(group: Runs, member: str) -> xr.DataArray:
            names = group[member].keys() & {*fluxes.ALL_SKY, *fluxes.CLEAR_SKY}
            return fluxes.components(
                {v: self._annual(inputs, group, member, v, grid) for v in names}
            )

        @cache
        def forcing(*members: str) -> xr.DataArray | float:
            # With no forcing runs this is 0. A constant forcing cancels in the anomaly anyway.
            return sum((flux(forcing_runs, m) for m in members), 0.0) / max(len(members), 1)

        def response(member: str) -> xr.DataArray:
            own = forcing(*forcing_of(member, forcing_runs))
            return anomalies.response(flux(runs, member), own, self.reference)

        return response

    def _members(self, inputs: Inputs) -> xr.Dataset:
        """Load every run's anomaly `maps`, global `temperature` and `response` along `member`."""
        response = self._responses(inputs, self.runs, self.forcing, "mean")

        def member(name: str) -> xr.Dataset:
            variable = next(v for v in ("tos", "ts", "tas") if v in self.runs[name])
            with about(self.runs[name][variable]):
                annual = self._annual(inputs, self.runs, name, variable, "global")
                maps = anomalies.complete_maps(annual, self.reference, self.latitude)
            if variable != "tas":
                air = self._annual(inputs, self.runs, name, "tas", "mean").drop_attrs(deep=False)
                maps["temperature"] = air - anomalies.reference_mean(air, self.reference)
            return maps.assign(response=response(name))

        return along("member", list(self.runs), member)


class ModelSamples(RunsJob):
    """Prepares a model's historical runs for training, with entire members held out."""

    name_format = "feedback/samples/{model}"
    model: str

    def run(self, inputs: Inputs) -> Outputs:
        samples = self._members(inputs).sel(component="net", drop=True)
        samples = samples.sel(year=slice(*self.years))
        return {"samples": samples.assign(role=self._roles(samples))}

    def _roles(self, samples: xr.Dataset) -> xr.Variable:
        return xr.Variable(("member", "year"), splits.split(len(self.runs), samples.year.values))


class ScenarioSamples(ModelSamples):
    """Prepares a model's ssp245 runs. Each keeps the reference mean and the role of its member."""

    name_format = "feedback/scenario-samples/{model}"
    historical: Runs
    """All the model's historical runs, in the order that gives them their roles."""

    def reads(self) -> list[Read]:
        return [
            *self._reads(self.years, self.runs),
            *self._reads(self.reference, {member: self.historical[member] for member in self.runs}),
            *self._reads((self.reference[0], self.years[1]), self.forcing),
        ]

    def _annual(
        self, inputs: Inputs, runs: Runs, member: str, variable: str, grid: Grid
    ) -> xr.DataArray:
        annual = super()._annual(inputs, runs, member, variable, grid)
        if runs is not self.runs:
            return annual
        reference = super()._annual(inputs, self.historical, member, variable, grid)
        return xr.concat([reference, annual], "year", join="exact")

    def _roles(self, samples: xr.Dataset) -> xr.Variable:
        roles = splits.split(len(self.historical), samples.year.values)
        places = [list(self.historical).index(member) for member in self.runs]
        return xr.Variable(("member", "year"), roles[places])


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
