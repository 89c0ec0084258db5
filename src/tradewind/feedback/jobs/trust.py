"""The job that measures how far the networks can be trusted."""

from functools import partial
from typing import TYPE_CHECKING

import xarray as xr

from tradewind.climate.grids import GLOBAL
from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, JobRef, Resources
from tradewind.feedback import skill, splits, spread, uncertainty
from tradewind.feedback.baselines import Linear
from tradewind.feedback.jobs.samples import AMIP
from tradewind.feedback.jobs.training import FineTune, LeaveOut, SamplesJob, Train, load_ensemble
from tradewind.feedback.monitor import Learner
from tradewind.feedback.regions import without_pooling_pattern
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.feedback.network import ResponseEnsemble

Samples = dict[str, xr.Dataset]
"""The samples of each model, by its name."""


class Trust(SamplesJob):
    """Measures the networks' skill, gradients and errors on the model runs.

    The output `trust` holds the evidence for the trust card and the errors behind the interval. The
    output `spread` holds the spread that temperature causes between the amip-piForcing runs.
    """

    name_format = "feedback/trust"
    left_out: tuple[str, ...]
    """The models with a `LeaveOut` job. If there are none, ridge regression is used instead."""

    @property
    def _stages(self) -> dict[str, JobRef]:
        """The job that stores the networks of each stage of training, in order."""
        fine_tuned = {"fine-tuned": FineTune.ref()} if self.amip_models else {}
        return {"pre-trained": Train.ref()} | fine_tuned

    def dependencies(self) -> list[JobRef]:
        left_out = (LeaveOut.ref(unseen=model) for model in self.left_out)
        return [*super().dependencies(), *self._stages.values(), *left_out]

    def resources(self) -> Resources:
        return Resources(memory_gb=16)

    def seconds(self) -> float:
        return 10 * (len(self.models) + len(self.amip_models))

    def run(self, inputs: Inputs) -> Outputs:
        historical, amip = self._samples(inputs), self._samples(inputs, amip=True)
        sets = {"historical": historical} | ({AMIP: amip} if amip else {})
        ensembles = {stage: load_ensemble(inputs, job) for stage, job in self._stages.items()}
        stages: dict[str, Learner] = {
            stage: partial(ensemble.predict, device=inputs.device)
            for stage, ensemble in ensembles.items()
        }
        *_, final = stages.values()
        *_, ensemble = ensembles.values()
        own = along("model", self.models, lambda m: _first_member(final, historical[m]))
        # Each stage's gradient is averaged over the maps that the stage was trained on.
        trained_on = {"pre-trained": historical, "fine-tuned": amip}
        parts = [
            _scores(stages, sets),
            along("stage", list(stages), lambda s: _gradient(ensembles[s], trained_on[s])),
            own.rename(true="model_feedback", predicted="predicted_model_feedback"),
            self._errors(inputs, final, historical, amip),
            *([_amip(stages, amip)] if amip else []),
        ]
        trust = xr.merge(parts, join="exact").assign(best_epoch=("seed", ensemble.epochs))
        runs = [samples.isel(member=0, drop=True) for samples in amip.values()]
        return {"trust": trust, "spread": spread.from_temperature(final, runs)}

    def _errors(
        self, inputs: Inputs, learner: Learner, historical: Samples, amip: Samples
    ) -> xr.Dataset:
        """Return the errors on unseen members and models, with the training range."""
        unseen = {m: inputs.dataset(LeaveOut.ref(unseen=m), "errors") for m in self.left_out}
        by_model = {m: [g[m] for g in (historical, amip) if m in g] for m in historical | amip}
        if not unseen and len(by_model) > 1:
            unseen = skill.ridge_errors(by_model)
        members = skill.window_errors(learner, skill.unseen_members(historical.values()))
        errors = uncertainty.errors_of(members, list(unseen.values()))
        if unseen:
            errors["unseen_model_error"] = along(
                "unseen_model", list(unseen), lambda m: (unseen[m].error ** 2).mean() ** 0.5
            )
        training_range = splits.training_range((*historical.values(), *amip.values()))
        return errors.assign(training_range=training_range)


def _first_member(learner: Learner, samples: xr.Dataset) -> xr.Dataset:
    return skill.true_and_predicted(learner, samples.isel(member=0, drop=True))


def _scores(stages: dict[str, Learner], sets: dict[str, Samples]) -> xr.Dataset:
    """Score every learner on every test set. `test_r2` is the last stage's on its own test set."""
    parts = splits.training_arrays(s for samples in sets.values() for s in samples.values())
    baselines = {"ridge": Linear.ridge(*parts), "global-mean": Linear.global_mean(*parts[:2])}
    tests = {name: splits.part(samples.values(), splits.TEST) for name, samples in sets.items()}
    learners: dict[str, Learner] = {**stages, **baselines}
    predicted = {(n, t): learners[n](tests[t][0]) for n in learners for t in tests}

    def score(learner: str, test: str) -> xr.Dataset:
        scores = skill.scores(tests[test][1], predicted[learner, test].mean(axis=0))
        return xr.Dataset({f"skill_{name}": value for name, value in scores.items()})

    table = along(
        "learner", list(learners), lambda n: along("test_set", list(tests), partial(score, n))
    )
    stage, test = list(stages)[-1], list(tests)[-1]
    return table.assign(
        test_r2=score(stage, test).skill_r2,
        test_r2_by_seed=("seed", skill.scores(tests[test][1], predicted[stage, test])["r2"]),
        test_samples=tests[test][1].size,
    )


def _gradient(ensemble: "ResponseEnsemble", samples: Samples) -> xr.Dataset:
    """Return the networks' mean gradient over the training maps, both smoothed and raw."""
    from tradewind.feedback.attribution import gradient

    raw = gradient(ensemble.networks, splits.part(samples.values(), splits.TRAINING)[0])
    smooth = without_pooling_pattern(raw, len(ensemble.settings.filters))
    maps = {"gradient": (GLOBAL.dims, smooth), "raw_gradient": (GLOBAL.dims, raw)}
    return xr.Dataset(maps, GLOBAL.coords)


def _amip(stages: dict[str, Learner], amip: Samples) -> xr.Dataset:
    """Compare the true and predicted feedback of the amip-piForcing runs at each stage."""

    def models(stage: str) -> xr.Dataset:
        return along("amip_model", list(amip), lambda m: _first_member(stages[stage], amip[m]))

    both = along("stage", list(stages), models).rename(year="model_year")
    # The true feedback comes from the fluxes, so it is the same at every stage.
    true, mean = both.true.isel(stage=0, drop=True), both.mean("amip_model")
    result = {
        "amip_feedback": true,
        "predicted_amip_feedback": both.predicted,
        "amip_correlation": xr.corr(mean.true, mean.predicted, "model_year"),
    }
    return xr.Dataset(result)
