"""Jobs that turn SST into pairs of mean state and amplitude."""

from collections.abc import Iterator

import xarray as xr

from tradewind.enso import samples
from tradewind.enso.mean_state import reference_mean
from tradewind.jobs.job import Inputs, Job, Read, about
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

_REFERENCE = "the reference period"


class ObservedSamples(Job):
    product: str
    reference: Period

    @property
    def name(self) -> str:
        return f"enso/observed/{self.product}"

    def reads(self) -> list[Read]:
        return [Read(self.product, needs=self.reference, purpose=_REFERENCE)]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.product):
            sst = inputs.field(self.product, "pacific")
            return {"samples": samples.pairs(sst, reference_mean(sst, self.reference))}


class ModelSamples(Job):
    model: str
    runs: dict[str, dict[str, str]]
    """For each member, the dataset of each experiment."""
    control: str | None
    reference: Period

    @property
    def name(self) -> str:
        return f"enso/samples/{self.model}"

    def reads(self) -> list[Read]:
        return [
            Read(name, needs=self.reference if kind == "historical" else None, purpose=_REFERENCE)
            for experiments in self.runs.values()
            for kind, name in experiments.items()
        ] + ([Read(self.control)] if self.control else [])

    def run(self, inputs: Inputs) -> Outputs:
        stacked = samples.stack(self._windows(inputs))
        first_members: dict[str, str] = {}
        for member, experiments in self.runs.items():
            first_members = dict.fromkeys(experiments, member) | first_members
        del first_members["historical"]
        paths = [samples.trajectory(stacked, m, s) for s, m in first_members.items()]
        scenarios = xr.DataArray(list(first_members), dims="scenario")
        return {"samples": stacked, "trajectories": xr.concat(paths, scenarios, join="outer")}

    def _windows(self, inputs: Inputs) -> Iterator[tuple[str, str, xr.Dataset]]:
        """A scenario takes its member's reference mean, and piControl the first member's."""
        for position, (member, experiments) in enumerate(self.runs.items()):
            with about(experiments["historical"]):
                historical = inputs.field(experiments["historical"], "pacific")
                reference = reference_mean(historical, self.reference)
                yield member, "historical", samples.pairs(historical, reference)
            for experiment, name in experiments.items():
                if experiment != "historical":
                    with about(name):
                        future = inputs.field(name, "pacific")
                        yield member, experiment, samples.branch(historical, future, reference)
            if self.control and position == 0:
                with about(self.control):
                    control = inputs.field(self.control, "pacific")
                    yield member, "piControl", samples.pairs(control, reference)
