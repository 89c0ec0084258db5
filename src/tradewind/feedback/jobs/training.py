"""Jobs that train networks, and the base of those that apply them.

Torch is imported inside the functions that need it, so that planning does not load it.
"""

from functools import partial
from typing import TYPE_CHECKING, Any

import xarray as xr
from pydantic import Field

from tradewind.engine.job import Inputs, Job, JobRef, Resources
from tradewind.feedback import skill, splits
from tradewind.feedback.jobs.samples import AmipSamples, ModelSamples, ScenarioSamples
from tradewind.feedback.model_runs import ModelRuns
from tradewind.feedback.monitor import Learner
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.feedback.network import ResponseEnsemble


def load_ensemble(inputs: Inputs, job: JobRef) -> "ResponseEnsemble":
    """Load the networks that a training job stored.

    Parameters
    ----------
    inputs
        The inputs of the calling job.
    job
        The training job, which must be in the caller's `dependencies()`.
    """
    from tradewind.feedback.network import ResponseEnsemble

    return ResponseEnsemble.from_bytes(inputs.file(job, "weights"))


def load_learner(inputs: Inputs, job: JobRef) -> Learner:
    """Load a training job's networks as a function that predicts on the job's device.

    Parameters
    ----------
    inputs, job
        As for `load_ensemble`.
    """
    return partial(load_ensemble(inputs, job).predict, device=inputs.device)


class NetworksJob(Job):
    """The base of jobs that apply the final networks."""

    networks: JobRef
    """The job that stores the networks: `Train` or `FineTune`."""

    def dependencies(self) -> list[JobRef]:
        return [self.networks]


class SamplesJob(Job):
    """The base of jobs that read the samples of several models."""

    models: tuple[str, ...] = ()
    amip_models: tuple[str, ...] = ()
    # Left out of the key when empty, so that networks without a scenario are not trained again.
    scenario_models: tuple[str, ...] = Field((), exclude_if=lambda models: not models)

    def dependencies(self) -> list[JobRef]:
        return [
            *(ModelSamples.ref(model=model) for model in self.models),
            *(AmipSamples.ref(model=model) for model in self.amip_models),
            *(ScenarioSamples.ref(model=model) for model in self.scenario_models),
        ]

    def _samples(self, inputs: Inputs) -> ModelRuns:
        def load(job: type[Job], models: tuple[str, ...]) -> dict[str, xr.Dataset]:
            return {model: inputs.dataset(job.ref(model=model), "samples") for model in models}

        return ModelRuns(
            load(ModelSamples, self.models),
            load(ScenarioSamples, self.scenario_models),
            load(AmipSamples, self.amip_models),
        )


def _options(inputs: Inputs) -> dict[str, Any]:
    return {"device": inputs.device, "checkpoint": inputs.checkpoint, "progress": inputs.progress}


class Train(SamplesJob):
    """Pre-trains the networks on the coupled runs, and stores their `weights`."""

    name_format = "feedback/train"
    network: NetworkSettings
    members: int = Field(exclude=True)
    """The number of runs of all models together. It only estimates the time, and is not keyed."""

    def resources(self) -> Resources:
        return Resources(gpu=True, memory_gb=16, hours=12)

    def seconds(self) -> float:
        return 100 * self.members * min(self.network.max_epochs, 100) * self.network.seeds / 800

    def _train(self, inputs: Inputs, samples: ModelRuns) -> "ResponseEnsemble":
        from tradewind.feedback.training import pre_train

        return pre_train(samples.coupled, self.network, **_options(inputs))

    def run(self, inputs: Inputs) -> Outputs:
        return {"weights": self._train(inputs, self._samples(inputs)).to_bytes()}


class FineTune(SamplesJob):
    """Continues training the pre-trained networks on the amip-piForcing runs."""

    name_format = "feedback/fine-tune"

    def dependencies(self) -> list[JobRef]:
        return [Train.ref(), *super().dependencies()]

    def resources(self) -> Resources:
        return Resources(gpu=True, memory_gb=8)

    def seconds(self) -> float:
        return 20 * len(self.amip_models) * (2 if self.scenario_models else 1)

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.feedback.training import fine_tune

        start, samples = load_ensemble(inputs, Train.ref()), self._samples(inputs)
        tuned = fine_tune(start, samples.amip.values(), samples.scenario, **_options(inputs))
        return {"weights": tuned.to_bytes()}


class Candidate(Train):
    """Trains and scores one architecture of a sweep.

    It is scored on the validation years, because the test years must not influence a choice.
    """

    name_format = "feedback/sweep/{architecture}"
    architecture: str

    def run(self, inputs: Inputs) -> Outputs:
        samples = self._samples(inputs)
        maps, truth = splits.part(samples.coupled, splits.VALIDATION)
        predicted = self._train(inputs, samples).predict(maps, device=inputs.device)
        scores = skill.scores(truth, predicted)
        return {"scores": xr.Dataset({f"sweep_{n}": ("seed", s) for n, s in scores.items()})}


class LeaveOut(Train):
    """Runs both stages of training without one model, and stores the `weights`."""

    version = 2
    name_format = "feedback/leave-out/{unseen}"
    unseen: str
    """The model to leave out."""

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.feedback.training import fine_tune

        samples = self._samples(inputs).without(self.unseen)
        ensemble = self._train(inputs, samples)
        if samples.amip:
            # A job has one checkpoint. It is kept for pre-training, which takes far longer.
            options = _options(inputs) | {"checkpoint": None}
            ensemble = fine_tune(ensemble, samples.amip.values(), samples.scenario, **options)
        return {"weights": ensemble.to_bytes()}
