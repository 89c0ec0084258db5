"""The job that takes the feedback straight from any model's output."""

import numpy as np
import xarray as xr

from tradewind.engine.job import Inputs, Read
from tradewind.feedback import monitor, skill, spread
from tradewind.feedback.jobs.samples import FromRuns, Runs
from tradewind.feedback.jobs.training import Applying, load_learner
from tradewind.store.artifacts import Outputs


class Simulated(FromRuns, Applying):
    simulation: str
    flux_maps: Runs
    """The fluxes of `runs` as maps, if local feedbacks are wanted."""
    forcing_maps: Runs

    @property
    def name(self) -> str:
        return f"feedback/simulation/{self.simulation}"

    def reads(self) -> list[Read]:
        return self._reads(self.runs, self.forcing, self.flux_maps, self.forcing_maps)

    def run(self, inputs: Inputs) -> Outputs:
        learner, runs = load_learner(inputs, self.networks), self._members(inputs)
        result = skill.true_and_predicted(learner, runs).rename(
            true="simulated_feedback", predicted="predicted_simulated_feedback"
        )
        members = {name: runs.sel(member=name, drop=True) for name in self.runs}
        if self.flux_maps:
            local = self._responses(inputs, self.forcing_maps, "global")
            each = (
                monitor.slopes(local(self.flux_maps[m]), members[m].temperature) for m in members
            )
            result["local_feedback"] = (sum(each, xr.DataArray(0.0)) / len(members)).astype(
                np.float32
            )
        return {
            "feedback": result,
            "spread": spread.from_temperature(learner, list(members.values())),
        }
