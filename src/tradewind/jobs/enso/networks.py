"""Jobs that train one model's ensemble and apply it. They alone here need torch."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from pydantic import Field

from tradewind.enso.network.settings import EnsembleSettings
from tradewind.jobs.job import Inputs, Job
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble


class Train(Job):
    model: str
    validation: str
    """The member that stops the training, with all its branches."""
    network: EnsembleSettings
    runs: int = Field(exclude=True)
    """How many it learns from, for the estimate of time."""

    @property
    def name(self) -> str:
        return f"enso/train/{self.model}"

    def after(self) -> list[str]:
        return [f"enso/samples/{self.model}"]

    def seconds(self) -> float:
        maps = 130 * self.runs * min(self.network.max_epochs, 100) * self.network.learners
        return maps / (30_000 if self.network.backend == "torch" else 1500)

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.enso.network.ensemble import Ensemble

        samples = inputs.dataset(self.after()[0], "samples")
        held = (samples.member == self.validation).values
        x, y = samples.mean_state.values, samples.amplitude.values.astype(np.float32)
        ensemble = Ensemble.fit(
            x[~held],
            y[~held],
            x[held],
            y[held],
            self.network,
            device=inputs.device,
            checkpoint=inputs.checkpoint,
            progress=inputs.progress,
        )
        estimate = ensemble.predict(x[held], device=inputs.device).mean(axis=0)
        skill = {
            "validation_correlation": np.corrcoef(estimate, y[held])[0, 1],
            "validation_rmse": np.sqrt(np.mean((estimate - y[held]) ** 2)),
            "training_samples": np.count_nonzero(~held),
        }
        return {"weights": ensemble.to_bytes(), "skill": xr.Dataset(skill)}


class Emulate(Job):
    """One ensemble on every model's mean states. No observation touches it."""

    network: str
    models: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"enso/emulate/{self.network}"

    def after(self) -> list[str]:
        return [f"enso/train/{self.network}", *(f"enso/samples/{m}" for m in self.models)]

    def run(self, inputs: Inputs) -> Outputs:
        ensemble = load_ensemble(inputs, self.network)
        outputs = []
        for model in self.models:
            paths = inputs.dataset(f"enso/samples/{model}", "trajectories")
            emulated = estimate(ensemble, paths.mean_state, inputs.device)
            outputs.append(xr.Dataset({"emulated": emulated, "raw": paths.amplitude}))
        models = xr.DataArray(list(self.models), dims="model")
        return {"amplitude": xr.concat(outputs, models, join="outer")}


def load_ensemble(inputs: Inputs, model: str) -> "Ensemble":
    from tradewind.enso.network.ensemble import Ensemble

    return Ensemble.from_bytes(inputs.file(f"enso/train/{model}", "weights"))


def estimate(ensemble: "Ensemble", states: xr.DataArray, device: str) -> xr.DataArray:
    """The learners' mean for each map, and missing where there is no map."""
    result = states.isel(lat=0, lon=0, drop=True).astype(float)
    present = result.notnull().values
    result.values[present] = ensemble.predict(states.values[present], device=device).mean(axis=0)
    return result.rename("amplitude")
