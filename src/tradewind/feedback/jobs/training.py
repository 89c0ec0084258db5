"""Jobs that train networks, and the base of those that apply them."""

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
    from tradewind.feedback.network import ResponseEnsemble

    return ResponseEnsemble.from_bytes(inputs.file(job, "weights"))


def load_learner(inputs: Inputs, job: JobRef) -> Learner:
    return partial(load_ensemble(inputs, job).predict, device=inputs.device)


class Applying(Job):
    networks: JobRef
    """The job that made the networks."""

    def after(self) -> list[JobRef]:
        return [self.networks]


class OnSamples(Job):
    models: tuple[str, ...] = ()
    amip_models: tuple[str, ...] = ()

    def after(self) -> list[JobRef]:
        return [
            *(ModelSamples.ref(model=model) for model in self.models),
            *(AmipSamples.ref(model=model) for model in self.amip_models),
        ]

    def _samples(self, inputs: Inputs, amip: bool = False) -> dict[str, xr.Dataset]:
        job, models = (AmipSamples, self.amip_models) if amip else (ModelSamples, self.models)
        return {model: inputs.dataset(job.ref(model=model), "samples") for model in models}


def _options(inputs: Inputs) -> dict[str, Any]:
    return {"device": inputs.device, "checkpoint": inputs.checkpoint, "progress": inputs.progress}


class Train(OnSamples):
    name_format = "feedback/train"
    network: NetworkSettings
    members: int = Field(exclude=True)
    """Of all models together, for the estimate of time."""

    def needs(self) -> Resources:
        return Resources(gpu=True, memory_gb=16, hours=12)

    def seconds(self) -> float:
        return 100 * self.members * min(self.network.max_epochs, 100) * self.network.seeds / 800

    def _train(self, inputs: Inputs, samples: dict[str, xr.Dataset]) -> "ResponseEnsemble":
        from tradewind.feedback.training import pre_train

        return pre_train(samples.values(), self.network, **_options(inputs))

    def run(self, inputs: Inputs) -> Outputs:
        return {"weights": self._train(inputs, self._samples(inputs)).to_bytes()}


class FineTune(OnSamples):
    name_format = "feedback/fine-tune"

    def after(self) -> list[JobRef]:
        return [Train.ref(), *super().after()]

    def needs(self) -> Resources:
        return Resources(gpu=True, memory_gb=8)

    def seconds(self) -> float:
        return 20 * len(self.amip_models)

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.feedback.training import fine_tune

        samples = self._samples(inputs, amip=True).values()
        tuned = fine_tune(load_ensemble(inputs, Train.ref()), samples, **_options(inputs))
        return {"weights": tuned.to_bytes()}


class Candidate(Train):
    """One architecture of a sweep. It is scored on validation years, as the test years must not
    take part in a choice."""

    name_format = "feedback/sweep/{architecture}"
    architecture: str

    def run(self, inputs: Inputs) -> Outputs:
        samples = self._samples(inputs)
        maps, truth = splits.part(samples.values(), splits.VALIDATION)
        predicted = self._train(inputs, samples).predict(maps, device=inputs.device)
        scores = skill.scores(truth, predicted)
        return {"scores": xr.Dataset({f"sweep_{n}": ("seed", s) for n, s in scores.items()})}


class LeaveOut(Train):
    """Both stages of training without one model, and their errors on it."""

    name_format = "feedback/leave-out/{unseen}"
    unseen: str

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
