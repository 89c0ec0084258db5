"""The job that treats each model as the truth, for the networks and for their baselines."""

import xarray as xr

from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job
from tradewind.enso.jobs.networks import gather
from tradewind.enso.model_as_truth import model_as_truth
from tradewind.store.artifacts import Outputs


class ModelAsTruth(Job):
    version = 2
    models: tuple[str, ...]
    institutions: tuple[str, ...]
    horizon: int
    level: float

    @property
    def name(self) -> str:
        return "enso/model-as-truth"

    def after(self) -> list[str]:
        steps = ("samples", "train", "baselines", "emulate")
        return [f"enso/{step}/{model}" for model in self.models for step in steps]

    def run(self, inputs: Inputs) -> Outputs:
        raw = gather(inputs, "samples", "summary", "model", self.models).raw
        runs = gather(inputs, "emulate", "amplitude", "network", self.models)
        skill = gather(inputs, "train", "skill", "network", self.models)
        linear = gather(inputs, "baselines", "skill", "network", self.models)

        def score(emulated: xr.DataArray, scores: xr.Dataset) -> xr.Dataset:
            return model_as_truth(
                emulated, raw, scores, self.institutions, self.horizon, self.level
            )

        def score_baseline(name: str) -> xr.Dataset:
            own = {"baseline": name}
            return score(runs.linear.sel(own, drop=True), linear.sel(own, drop=True))

        baselines = along("baseline", linear.baseline.values.tolist(), score_baseline)
        return {
            "networks": score(runs.emulated, skill),
            "baselines": baselines.merge(linear, join="exact"),
        }
