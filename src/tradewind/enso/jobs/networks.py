"""Jobs that fit the ensembles and their linear baselines, and apply them to the models."""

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
from tradewind.enso.jobs.samples import ModelCharacter, ModelSamples, ObservedSamples
from tradewind.enso.model_as_truth import LAST_HISTORICAL_YEAR, model_as_truth
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.enso.residual import without_residual
from tradewind.enso.sensitivity import occlude
from tradewind.enso.settings import OcclusionSettings
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble

POOLED = "all-models-pooled"
"""The label of the ensemble that learns from all models together."""


class Train(Job):
    """Train one ensemble, on one model or on all of them pooled.

    The output `weights` is the ensemble. `skill` holds its validation scores and training range.
    """

    name_format = "enso/train/{label}"
    label: str
    """The name of the model, or `POOLED`."""
    validation: dict[str, str]
    """For each model that it learns from, the member held out with all its experiments."""
    network: EnsembleSettings
    stride: int = 1
    """It learns from every n-th window."""
    stop_on: tuple[str, ...] = ()
    """Observed products to use for early stopping, instead of the validation member."""
    runs: int = Field(exclude=True)
    """The number of runs. Only the estimate of time uses it, so it is not in the key."""
    window: int = Field(exclude=True)
    """The years in a window. The samples change with it, so it need not be in the key."""

    def dependencies(self) -> list[JobRef]:
        observed = [ObservedSamples.ref(product=product) for product in self.stop_on]
        return [ModelSamples.ref(model=model) for model in self.validation] + observed

    def resources(self) -> Resources:
        on_gpu = self.network.backend == "torch"  # the images hold TensorFlow for the CPU
        return Resources(gpu=on_gpu, memory_gb=16, hours=12)

    def seconds(self) -> float:
        # A rough count: 130 windows per run, and early stopping within 100 epochs.
        maps = 130 * self.runs * min(self.network.max_epochs, 100) * self.network.learners
        # The divisor is the number of maps that one learner trains on per second.
        return maps / self.stride / (30_000 if self.network.backend == "torch" else 1500)

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.enso.network.ensemble import Ensemble

        parts = [
            samples.split(inputs.dataset(ModelSamples.ref(model=model), "samples"), member)
            for model, member in self.validation.items()
        ]
        training, held_out = (xr.concat(part, "sample") for part in zip(*parts, strict=True))
        strided = {"sample": slice(None, None, self.stride)}
        observed = [inputs.dataset(ObservedSamples.ref(product=p), "samples") for p in self.stop_on]
        training = training.isel(strided)
        stopping = xr.concat(observed, "year") if observed else held_out.isel(strided)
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
        outputs = ensemble.predict(held_out.mean_state.values, device=inputs.device)
        mean = held_out.amplitude.copy(data=outputs.mean(axis=0, dtype=float))
        skill = validation_skill(mean, held_out.amplitude, self.window)
        skill = skill.assign(boxes.training_range(training.mean_state)).assign(
            rmse_by_learners=learner_curve(outputs, held_out.amplitude.values),
            training_samples=np.int32(training.sample.size),
        )
        return {"weights": ensemble.to_bytes(), "skill": skill}


class Baselines(Job):
    """Fit one model's linear baselines, on the same samples as its ensemble.

    The output `baselines` holds their coefficients, and `skill` their validation scores.
    """

    name_format = "enso/baselines/{model}"
    model: str
    validation: str
    """The member that is held out, and that chooses the ridge penalty."""
    window: int = Field(exclude=True)
    """As for `Train`."""

    def dependencies(self) -> list[JobRef]:
        return [ModelSamples.ref(model=self.model)]

    def run(self, inputs: Inputs) -> Outputs:
        stacked = inputs.dataset(ModelSamples.ref(model=self.model), "samples")
        training, held_out = samples.split(stacked, self.validation)
        baselines = fit_baselines(training, held_out)
        skill = validation_skill(
            apply_baselines(baselines, held_out.mean_state), held_out.amplitude, self.window
        )
        return {"baselines": baselines, "skill": skill}


class Emulate(Job):
    """Apply one model's ensemble and baselines to every model's mean states.

    The output `amplitude` holds `emulated` and `linear`, in K and not yet anchored. `scored` and
    `linear_scored` are the same for the historical mean states without ENSO's own residual.
    """

    name_format = "enso/emulate/{network}"
    version = 2
    network: str
    """The model that the ensemble and the baselines were trained on."""
    models: tuple[str, ...]

    def dependencies(self) -> list[JobRef]:
        fitted = [Train.ref(label=self.network), Baselines.ref(model=self.network)]
        return fitted + [
            job.ref(model=model) for model in self.models for job in (ModelSamples, ModelCharacter)
        ]

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        ensemble = load_ensemble(inputs, self.network)
        baselines = inputs.dataset(Baselines.ref(model=self.network), "baselines")

        def emulate(model: str) -> xr.Dataset:
            paths = inputs.dataset(ModelSamples.ref(model=model), "trajectories")
            # The last scenario is the headline's, which every model has.
            history = paths.isel(scenario=-1, drop=True).sel(year=slice(LAST_HISTORICAL_YEAR))
            pattern = inputs.dataset(ModelCharacter.ref(model=model), "residual").pattern
            cleaned = without_residual(history, pattern)
            outputs = {
                "emulated": estimate(ensemble, paths.mean_state, inputs.device),
                "scored": estimate(ensemble, cleaned, inputs.device),
                "linear": apply_baselines(baselines, paths.mean_state),
                "linear_scored": apply_baselines(baselines, cleaned),
            }
            return xr.merge([v.rename(name) for name, v in outputs.items()], join="outer")

        return {"amplitude": along("model", self.models, emulate)}


class Occlude(Job):
    """Measure one ensemble's occlusion sensitivity on its own model's mean states.

    It uses the historical run and one scenario, and has the one output `occlusion`.
    """

    name_format = "enso/occlusion/{model}"
    model: str
    scenario: str
    settings: OcclusionSettings

    def dependencies(self) -> list[JobRef]:
        return [Train.ref(label=self.model), ModelSamples.ref(model=self.model)]

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return self.settings.windows / 2

    def run(self, inputs: Inputs) -> Outputs:
        paths = inputs.dataset(ModelSamples.ref(model=self.model), "trajectories")
        states = paths.mean_state.sel(scenario=self.scenario)
        changes = occlude(load_ensemble(inputs, self.model), states, self.settings)
        return {"occlusion": changes.to_dataset()}


class ModelAsTruth(Job):
    """Run the model-as-truth test, for the outputs `networks` and `baselines`."""

    name_format = "enso/model-as-truth"
    version = 3
    models: tuple[str, ...]
    institutions: tuple[str, ...]
    horizon: int
    level: float
    window: int

    def dependencies(self) -> list[JobRef]:
        return [job for model in self.models for job in model_jobs(model)]

    def run(self, inputs: Inputs) -> Outputs:
        models = self.models
        summary, runs, skill = model_results(inputs, models)
        linear = gather(inputs, "skill", "network", {m: Baselines.ref(model=m) for m in models})

        def score(emulated: xr.DataArray, scored: xr.DataArray, scores: xr.Dataset) -> xr.Dataset:
            choices = self.institutions, self.horizon, self.level, self.window
            return model_as_truth(emulated, scored, summary.raw, scores, *choices)

        def score_baseline(name: str) -> xr.Dataset:
            outputs, scores = (part.sel(baseline=name, drop=True) for part in (runs, linear))
            return score(outputs.linear, outputs.linear_scored, scores)

        baselines = along("baseline", linear.baseline.values.tolist(), score_baseline)
        return {
            "networks": score(runs.emulated, runs.scored, skill),
            "baselines": baselines.merge(linear, join="exact"),
        }


def load_ensemble(inputs: Inputs, label: str) -> "Ensemble":
    """Load a trained ensemble. This imports torch.

    Parameters
    ----------
    inputs
        The inputs of a job that depends on the `Train` job.
    label
        The label of that job: a model's name, or `POOLED`.
    """
    from tradewind.enso.network.ensemble import Ensemble

    return Ensemble.from_bytes(inputs.file(Train.ref(label=label), "weights"))


def model_jobs(model: str) -> list[JobRef]:
    """List the jobs that sample one model, and that fit and apply its ensemble and baselines.

    Parameters
    ----------
    model
        The name of the model.
    """
    return [
        ModelSamples.ref(model=model),
        Train.ref(label=model),
        Baselines.ref(model=model),
        Emulate.ref(network=model),
    ]


def model_results(inputs: Inputs, models: Sequence[str]) -> tuple[xr.Dataset, ...]:
    """Load what the `model_jobs` of several models found.

    Parameters
    ----------
    inputs
        The inputs of a job that depends on those jobs.
    models
        The names of the models.

    Returns
    -------
    The `summary` of `ModelSamples` along `model`, then the `amplitude` of `Emulate` and the `skill`
    of `Train`, both along `network`.
    """
    return (
        gather(inputs, "summary", "model", {m: ModelSamples.ref(model=m) for m in models}),
        gather(inputs, "amplitude", "network", {m: Emulate.ref(network=m) for m in models}),
        gather(inputs, "skill", "network", {m: Train.ref(label=m) for m in models}),
    )


def gather(inputs: Inputs, output: str, dim: str, jobs: Mapping[str, JobRef]) -> xr.Dataset:
    """Concatenate the same output of several jobs along a new dimension.

    Parameters
    ----------
    inputs
        The inputs of a job that depends on all of `jobs`.
    output
        The name of the output.
    dim
        The name of the new dimension.
    jobs
        The job for each label of that dimension.
    """
    return along(dim, list(jobs), lambda label: inputs.dataset(jobs[label], output))
