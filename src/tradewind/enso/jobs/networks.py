"""Jobs that train an ensemble and apply it to the models."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from pydantic import Field

from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, JobRef, Resources
from tradewind.enso import boxes, samples
from tradewind.enso.baselines import apply_baselines, fit_baselines
from tradewind.enso.emulation import estimate, learner_curve, validation_skill
from tradewind.enso.jobs.samples import ModelSamples, ObservedSamples
from tradewind.enso.model_as_truth import model_as_truth
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.enso.sensitivity import occlude
from tradewind.enso.settings import OcclusionSettings
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble

POOLED = "all-models-pooled"


class Train(Job):
    name_format = "enso/train/{label}"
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

    def after(self) -> list[JobRef]:
        observed = [ObservedSamples.ref(product=product) for product in self.stop_on]
        return [ModelSamples.ref(model=model) for model in self.validation] + observed

    def needs(self) -> Resources:
        on_gpu = self.network.backend == "torch"  # the images hold TensorFlow for the CPU
        return Resources(gpu=on_gpu, memory_gb=16, hours=12)

    def seconds(self) -> float:
        maps = 130 * self.runs * min(self.network.max_epochs, 100) * self.network.learners
        return maps / self.stride / (30_000 if self.network.backend == "torch" else 1500)

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.enso.network.ensemble import Ensemble

        parts = [
            samples.split(inputs.dataset(ModelSamples.ref(model=model), "samples"), member)
            for model, member in self.validation.items()
        ]
        training, held = (xr.concat(part, "sample") for part in zip(*parts, strict=True))
        every = {"sample": slice(None, None, self.stride)}
        observed = [inputs.dataset(ObservedSamples.ref(product=p), "samples") for p in self.stop_on]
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
        skill = validation_skill(mean, held.amplitude)
        skill = skill.assign(boxes.training_range(training.mean_state)).assign(
            rmse_by_learners=learner_curve(outputs, held.amplitude.values),
            training_samples=np.int32(training.sample.size),
        )
        return {"weights": ensemble.to_bytes(), "skill": skill}


class Baselines(Job):
    name_format = "enso/baselines/{model}"
    model: str
    validation: str

    def after(self) -> list[JobRef]:
        return [ModelSamples.ref(model=self.model)]

    def run(self, inputs: Inputs) -> Outputs:
        stacked = inputs.dataset(ModelSamples.ref(model=self.model), "samples")
        training, held = samples.split(stacked, self.validation)
        baselines = fit_baselines(training, held)
        skill = validation_skill(apply_baselines(baselines, held.mean_state), held.amplitude)
        return {"baselines": baselines, "skill": skill}


class Emulate(Job):
    """One model's ensemble and baselines on every model's mean states."""

    name_format = "enso/emulate/{network}"
    network: str
    models: tuple[str, ...]

    def after(self) -> list[JobRef]:
        fitted = [Train.ref(label=self.network), Baselines.ref(model=self.network)]
        return fitted + [ModelSamples.ref(model=model) for model in self.models]

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        ensemble = load_ensemble(inputs, self.network)
        baselines = inputs.dataset(Baselines.ref(model=self.network), "baselines")

        def emulate(model: str) -> xr.Dataset:
            states = inputs.dataset(ModelSamples.ref(model=model), "trajectories").mean_state
            emulated = estimate(ensemble, states, inputs.device)
            return xr.Dataset({"emulated": emulated, "linear": apply_baselines(baselines, states)})

        return {"amplitude": along("model", self.models, emulate)}


class Occlude(Job):
    """One model's ensemble on that model's own mean states, through history and a scenario."""

    name_format = "enso/occlusion/{model}"
    model: str
    scenario: str
    settings: OcclusionSettings

    def after(self) -> list[JobRef]:
        return [Train.ref(label=self.model), ModelSamples.ref(model=self.model)]

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return self.settings.windows / 2

    def run(self, inputs: Inputs) -> Outputs:
        paths = inputs.dataset(ModelSamples.ref(model=self.model), "trajectories")
        states = paths.mean_state.sel(scenario=self.scenario)
        changes = occlude(load_ensemble(inputs, self.model), states, self.settings)
        return {"occlusion": changes.to_dataset()}


class ModelAsTruth(Job):
    name_format = "enso/model-as-truth"
    version = 2
    models: tuple[str, ...]
    institutions: tuple[str, ...]
    horizon: int
    level: float

    def after(self) -> list[JobRef]:
        return [job for model in self.models for job in model_jobs(model)]

    def run(self, inputs: Inputs) -> Outputs:
        models = self.models
        summary, runs, skill = model_results(inputs, models)
        linear = gather(inputs, "skill", "network", {m: Baselines.ref(model=m) for m in models})

        def score(emulated: xr.DataArray, scores: xr.Dataset) -> xr.Dataset:
            return model_as_truth(
                emulated, summary.raw, scores, self.institutions, self.horizon, self.level
            )

        def score_baseline(name: str) -> xr.Dataset:
            chosen = {"baseline": name}
            return score(runs.linear.sel(chosen, drop=True), linear.sel(chosen, drop=True))

        baselines = along("baseline", linear.baseline.values.tolist(), score_baseline)
        return {
            "networks": score(runs.emulated, skill),
            "baselines": baselines.merge(linear, join="exact"),
        }


def load_ensemble(inputs: Inputs, label: str) -> "Ensemble":
    from tradewind.enso.network.ensemble import Ensemble

    return Ensemble.from_bytes(inputs.file(Train.ref(label=label), "weights"))


def model_jobs(model: str) -> list[JobRef]:
    return [
        ModelSamples.ref(model=model),
        Train.ref(label=model),
        Baselines.ref(model=model),
        Emulate.ref(network=model),
    ]


def model_results(inputs: Inputs, models: Sequence[str]) -> tuple[xr.Dataset, ...]:
    return (
        gather(inputs, "summary", "model", {m: ModelSamples.ref(model=m) for m in models}),
        gather(inputs, "amplitude", "network", {m: Emulate.ref(network=m) for m in models}),
        gather(inputs, "skill", "network", {m: Train.ref(label=m) for m in models}),
    )


def gather(inputs: Inputs, output: str, dim: str, jobs: Mapping[str, JobRef]) -> xr.Dataset:
    return along(dim, list(jobs), lambda label: inputs.dataset(jobs[label], output))
