"""The job that computes the feedback directly from any model's output."""

import xarray as xr

from tradewind.engine.job import Inputs, Read
from tradewind.feedback import monitor, skill, spread
from tradewind.feedback.jobs.samples import Runs, RunsJob
from tradewind.feedback.jobs.training import NetworksJob, load_learner
from tradewind.store.artifacts import Outputs


class Simulated(RunsJob, NetworksJob):
    """Computes the feedback of one simulation's members, from their fluxes and by the networks."""

    name_format = "feedback/simulation/{simulation}"
    simulation: str
    """Its name in `feedback.simulations`."""
    window: int
    flux_maps: Runs
    """The fluxes of `runs` as maps, if local feedbacks are wanted."""
    forcing_maps: Runs
    """The fluxes of `forcing` as maps, if local feedbacks are wanted."""

    def reads(self) -> list[Read]:
        return self._reads(self.years, self.runs, self.forcing, self.flux_maps, self.forcing_maps)

    def run(self, inputs: Inputs) -> Outputs:
        learner, runs = load_learner(inputs, self.networks), self._members(inputs)
        result = skill.true_and_predicted(learner, runs, self.window).rename(
            true="simulated_feedback", predicted="predicted_simulated_feedback"
        )
        members = {name: runs.sel(member=name, drop=True) for name in self.runs}
        if self.flux_maps:
            local = self._responses(inputs, self.flux_maps, self.forcing_maps, "global")
            # A running total holds the flux maps of only one member in memory at a time.
            total = xr.DataArray(0.0)
            for name, member in members.items():
                total = total + monitor.slopes(local(name), member.temperature, self.window)
            result["local_feedback"] = (total / len(members)).astype("float32")
        records = list(members.values())
        return {
            "feedback": result,
            "spread": spread.from_temperature(learner, records, self.window),
        }
