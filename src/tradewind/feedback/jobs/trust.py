"""The job that measures how far the networks can be trusted."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind.climate.grids import GLOBAL
from tradewind.cmip6 import HISTORICAL
from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, JobRef, Resources
from tradewind.feedback import skill, splits, spread, training_range, uncertainty, unseen
from tradewind.feedback.anomalies import cells_read
from tradewind.feedback.baselines import Linear
from tradewind.feedback.jobs.samples import AMIP, SCENARIO
from tradewind.feedback.jobs.training import FineTune, LeaveOut, SamplesJob, Train, load_ensemble
from tradewind.feedback.model_runs import ModelRuns, training_maps
from tradewind.feedback.monitor import Learner
from tradewind.feedback.regions import without_pooling_pattern
from tradewind.feedback.training_range import Stage
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.feedback.network import ResponseEnsemble

Samples = dict[str, xr.Dataset]
"""The samples of each model, by its name."""

_TRIAL_MAPS = 256
"""About this many maps give the gradient of a left-out model's networks. Only its sums are used."""


class Trust(SamplesJob):
    """Measures the networks' skill, gradients and errors on the model runs.

    The output `trust` holds the evidence for the trust card and the errors behind the interval,
    `range` what judges a record's patterns, and `spread` the spread that temperature causes between
    the amip-piForcing runs.
    """

    version = 2
    name_format = "feedback/trust"
    left_out: tuple[str, ...]
    """The models with a `LeaveOut` job. If there are none, ridge regression is used instead."""
    window: int
    latitude: float | None
    """For the SST monitor, which reads the ocean up to this latitude."""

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
        runs = self._samples(inputs)
        ensembles = {stage: load_ensemble(inputs, job) for stage, job in self._stages.items()}
        stages: dict[str, Learner] = {
            stage: partial(ensemble.predict, device=inputs.device)
            for stage, ensemble in ensembles.items()
        }
        *_, final = stages.values()
        *_, ensemble = ensembles.values()

        def first_member(model: str) -> xr.Dataset:
            first, *_ = runs.runs_of(model).values()
            return skill.true_and_predicted(final, first, self.window)

        own = along("model", self.models, first_member)
        known = training_range.measure(list(runs.stages.values()))
        parts = [
            _scores(stages, runs),
            along("stage", list(stages), lambda s: self._stage(ensembles[s], runs.stages[s])),
            own.rename(true="model_feedback", predicted="predicted_model_feedback"),
            self._errors(inputs, final, runs),
            known[["training_range"]],
            *([_amip(stages, runs.amip, self.window)] if runs.amip else []),
        ]
        trust = xr.merge(parts, join="exact").assign(best_epoch=("seed", ensemble.epochs))
        amip = [samples.isel(member=0, drop=True) for samples in runs.amip.values()]
        return {
            "trust": trust,
            "range": known,
            "spread": spread.from_temperature(final, amip, self.window),
        }

    def _stage(self, ensemble: "ResponseEnsemble", samples: Stage) -> xr.Dataset:
        """Return the networks' mean gradient over their training maps, and how they stopped."""
        cells = cells_read(self.latitude)
        raw = _gradient(ensemble, training_maps(samples)) * cells
        # Dividing by the smoothed mask keeps the cells that are not read out of the running mean.
        smooth, share = without_pooling_pattern(
            np.stack([raw, cells]), len(ensemble.settings.filters)
        )
        smooth = cells * smooth / np.where(cells, share, 1)
        maps = {"gradient": (GLOBAL.dims, smooth), "raw_gradient": (GLOBAL.dims, raw)}
        improving = ensemble.still_improving.astype("int8")
        return xr.Dataset(maps, GLOBAL.coords).assign(still_improving=("seed", improving))

    def _errors(self, inputs: Inputs, learner: Learner, runs: ModelRuns) -> xr.Dataset:
        """Return the errors on unseen members and models, and the interval's coverage of those."""

        def trial(model: str) -> unseen.Trial:
            others = runs.without(model)
            if not self.left_out:
                return unseen.Trial.ridge(others)
            ensemble = load_ensemble(inputs, LeaveOut.ref(unseen=model))
            *_, last = others.stages.values()
            maps = training_maps(last)
            gradient = _gradient(ensemble, maps[:: max(1, len(maps) // _TRIAL_MAPS)])
            return unseen.Trial(partial(ensemble.predict, device=inputs.device), gradient)

        trials = {model: trial(model) for model in runs.models} if len(runs.models) > 1 else {}
        by_model = unseen.errors_by_model(runs, trials, self.window)
        members = skill.window_errors(learner, runs.unseen_members(), self.window)
        errors = uncertainty.errors_of(members, by_model)
        if trials:
            errors = errors.merge(unseen.coverage(runs, trials, by_model, self.window))
        return errors


def _gradient(ensemble: "ResponseEnsemble", maps: np.ndarray) -> np.ndarray:
    from tradewind.feedback.attribution import gradient

    return gradient(ensemble.networks, maps)


def _scores(stages: dict[str, Learner], runs: ModelRuns) -> xr.Dataset:
    """Score every learner on every test set. `test_r2` is the last stage's on its own test set."""
    parts = splits.training_arrays(runs.every)
    baselines = {"ridge": Linear.ridge(*parts), "global-mean": Linear.global_mean(*parts[:2])}
    sets = {HISTORICAL: runs.historical, SCENARIO: runs.scenario, AMIP: runs.amip}
    tests = {name: splits.part(own.values(), splits.TEST) for name, own in sets.items() if own}
    # There are no test years in the scenario if only members that train have one.
    tests = {name: (maps, truth) for name, (maps, truth) in tests.items() if truth.size > 1}
    learners: dict[str, Learner] = {**stages, **baselines}
    predicted = {(n, t): learners[n](tests[t][0]) for n in learners for t in tests}

    def score(learner: str, test: str) -> xr.Dataset:
        scores = skill.scores(tests[test][1], predicted[learner, test].mean(axis=0))
        return xr.Dataset({f"skill_{name}": value for name, value in scores.items()})

    table = along(
        "learner", list(learners), lambda n: along("test_set", list(tests), partial(score, n))
    )
    stage, test = list(stages)[-1], AMIP if runs.amip else HISTORICAL
    return table.assign(
        test_r2=score(stage, test).skill_r2,
        test_r2_by_seed=("seed", skill.scores(tests[test][1], predicted[stage, test])["r2"]),
        test_samples=tests[test][1].size,
    )


def _amip(stages: dict[str, Learner], amip: Samples, length: int) -> xr.Dataset:
    """Compare the true and predicted feedback of the amip-piForcing runs at each stage."""

    def models(stage: str) -> xr.Dataset:
        def one(model: str) -> xr.Dataset:
            run = amip[model].isel(member=0, drop=True)
            return skill.true_and_predicted(stages[stage], run, length)

        return along("amip_model", list(amip), one)

    both = along("stage", list(stages), models).rename(year="model_year")
    # The true feedback comes from the fluxes, so it is the same at every stage.
    true, mean = both.true.isel(stage=0, drop=True), both.mean("amip_model")
    result = {
        "amip_feedback": true,
        "predicted_amip_feedback": both.predicted,
        "amip_correlation": xr.corr(mean.true, mean.predicted, "model_year"),
    }
    return xr.Dataset(result)
