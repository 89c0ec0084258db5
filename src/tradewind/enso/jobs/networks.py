"""Jobs that train an ensemble and apply it to the models."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from pydantic import Field

from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, Resources
from tradewind.enso import boxes, samples
from tradewind.enso.baselines import apply_baselines
from tradewind.enso.emulation import estimate, learner_curve, validation_skill
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.enso.sensitivity import occlude
from tradewind.enso.settings import OcclusionSettings
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble

POOLED = "all-models-pooled"


class Train(Job):
    label: str
    """The model, or `POOLED`."""
    validation: dict[str, str]
    """For each model that it learns from, the member that is held out with all its branches."""
    network: EnsembleSettings
    stride: int = 1
    stop_on: tuple[str, ...] = ()
    """Observed products that stop the training in place of the validation member."""
    runs: int = Field(exclude=True)
    """How many it learns from, for the estimate of time."""

    @property
    def name(self) -> str:
        return f"enso/train/{self.label}"

    def after(self) -> list[str]:
        return [
            *(f"enso/samples/{model}" for model in self.validation),
            *(f"enso/observed/{product}" for product in self.stop_on),
        ]

    def needs(self) -> Resources:
        on_gpu = self.network.backend == "torch"  # the images hold TensorFlow for the CPU
        return Resources(gpu=on_gpu, memory_gb=16, hours=12)

    def seconds(self) -> float:
        maps = 130 * self.runs * min(self.network.max_epochs, 100) * self.network.learners
        return maps / self.stride / (30_000 if self.network.backend == "torch" else 1500)

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.enso.network.ensemble import Ensemble

        parts = [
            samples.split(inputs.dataset(f"enso/samples/{model}", "samples"), member)
            for model, member in self.validation.items()
        ]
        training, held = (xr.concat(part, "sample") for part in zip(*parts, strict=True))
        every = {"sample": slice(None, None, self.stride)}
        observed = [inputs.dataset(f"enso/observed/{name}", "samples") for name in self.stop_on]
        training = training.isel(every)
        stopping = xr.concat(observed, "year") if observed else held.isel(every)
        ensemble = Ensemble.fit(
            training.mean_state.values,
            training.amplitude.values,
            stopping.mean_state.values,
            stopping.amplitude.values,
            self.network,
            device=inputs.device,
            checkpoint=inputs.checkpoint,
            progress=inputs.progress,
        )
        outputs = ensemble.predict(held.mean_state.values, device=inputs.device)
        mean = held.amplitude.copy(data=outputs.mean(axis=0, dtype=float))
        skill = validation_skill(mean, held.amplitude).assign(
            boxes.training_range(training.mean_state)
        )
        skill = skill.assign(
            rmse_by_learners=learner_curve(outputs, held.amplitude.values),
            training_samples=np.int32(training.sample.size),
        )
        return {"weights": ensemble.to_bytes(), "skill": skill}


class Emulate(Job):
    """One model's ensemble and baselines on every model's mean states."""

    network: str
    models: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"enso/emulate/{self.network}"

    def after(self) -> list[str]:
        return [
            *(f"enso/{step}/{self.network}" for step in ("train", "baselines")),
            *(f"enso/samples/{model}" for model in self.models),
        ]

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        ensemble = load_ensemble(inputs, self.network)
        baselines = inputs.dataset(f"enso/baselines/{self.network}", "baselines")

        def emulate(model: str) -> xr.Dataset:
            states = inputs.dataset(f"enso/samples/{model}", "trajectories").mean_state
            emulated = estimate(ensemble, states, inputs.device)
            return xr.Dataset({"emulated": emulated, "linear": apply_baselines(baselines, states)})

        return {"amplitude": along("model", self.models, emulate)}


class Occlude(Job):
    """One model's ensemble on that model's own mean states, through history and a scenario."""

    model: str
    scenario: str
    settings: OcclusionSettings

    @property
    def name(self) -> str:
        return f"enso/occlusion/{self.model}"

    def after(self) -> list[str]:
        return [f"enso/train/{self.model}", f"enso/samples/{self.model}"]

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return self.settings.windows / 2

    def run(self, inputs: Inputs) -> Outputs:
        paths = inputs.dataset(f"enso/samples/{self.model}", "trajectories")
        states = paths.mean_state.sel(scenario=self.scenario)
        changes = occlude(load_ensemble(inputs, self.model), states, self.settings)
        return {"occlusion": changes.to_dataset()}


def load_ensemble(inputs: Inputs, label: str) -> "Ensemble":
    from tradewind.enso.network.ensemble import Ensemble

    return Ensemble.from_bytes(inputs.file(f"enso/train/{label}", "weights"))


def gather(inputs: Inputs, step: str, output: str, dim: str, labels: tuple[str, ...]) -> xr.Dataset:
    """One output of a step that runs for each model or product, along `dim`."""
    return along(dim, labels, lambda label: inputs.dataset(f"enso/{step}/{label}", output))
