"""Jobs that train networks, and the base of those that apply them.

Torch is imported inside the functions that need it, so that planning does not load it.
"""

from functools import partial
from typing import TYPE_CHECKING, Any

import xarray as xr
from pydantic import Field

from tradewind.engine.job import Inputs, Job, JobRef, Resources
from tradewind.feedback import skill, splits
from tradewind.feedback.jobs.samples import AmipSamples, ModelSamples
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
    """The base of jobs that read the historical or amip-piForcing samples of several models."""

    models: tuple[str, ...] = ()
    amip_models: tuple[str, ...] = ()

    def dependencies(self) -> list[JobRef]:
        return [
            *(ModelSamples.ref(model=model) for model in self.models),
            *(AmipSamples.ref(model=model) for model in self.amip_models),
        ]

    def _samples(self, inputs: Inputs, amip: bool = False) -> dict[str, xr.Dataset]:
        job, models = (AmipSamples, self.amip_models) if amip else (ModelSamples, self.models)
        return {model: inputs.dataset(job.ref(model=model), "samples") for model in models}


def _options(inputs: Inputs) -> dict[str, Any]:
    return {"device": inputs.device, "checkpoint": inputs.checkpoint, "progress": inputs.progress}


class Train(SamplesJob):
    """Pre-trains the networks on the historical runs, and stores their `weights`."""

    name_format = "feedback/train"
    network: NetworkSettings
    members: int = Field(exclude=True)
    """The number of runs of all models together. It only estimates the time, and is not keyed."""

    def resources(self) -> Resources:
        return Resources(gpu=True, memory_gb=16, hours=12)

    def seconds(self) -> float:
        return 100 * self.members * min(self.network.max_epochs, 100) * self.network.seeds / 800

    def _train(self, inputs: Inputs, samples: dict[str, xr.Dataset]) -> "ResponseEnsemble":
        from tradewind.feedback.training import pre_train

        return pre_train(samples.values(), self.network, **_options(inputs))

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
        return 20 * len(self.amip_models)

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.feedback.training import fine_tune

        samples = self._samples(inputs, amip=True).values()
        tuned = fine_tune(load_ensemble(inputs, Train.ref()), samples, **_options(inputs))
        return {"weights": tuned.to_bytes()}


class Candidate(Train):
    """Trains and scores one architecture of a sweep.

    It is scored on the validation years, because the test years must not influence a choice.
    """

    name_format = "feedback/sweep/{architecture}"
    architecture: str

    def run(self, inputs: Inputs) -> Outputs:
        samples = self._samples(inputs)
        maps, truth = splits.part(samples.values(), splits.VALIDATION)
        predicted = self._train(inputs, samples).predict(maps, device=inputs.device)
        scores = skill.scores(truth, predicted)
        return {"scores": xr.Dataset({f"sweep_{n}": ("seed", s) for n, s in scores.items()})}


class LeaveOut(Train):
    """Runs both stages of training without one model, and measures the errors on that model."""

    name_format = "feedback/leave-out/{unseen}"
    unseen: str
    """The model to leave out."""

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.feedback.training import fine_tune

        historical, amip = self._samples(inputs), self._samples(inputs, amip=True)
        unseen = [group.pop(self.unseen) for group in (historical, amip) if self.unseen in group]
        ensemble = self._train(inputs, historical)
        if amip:
            # A job has one checkpoint. It is kept for pre-training, which takes far longer.
            ensemble = fine_tune(ensemble, amip.values(), **_options(inputs) | {"checkpoint": None})
        learner = partial(ensemble.predict, device=inputs.device)
        return {"errors": skill.window_errors(learner, unseen)}
