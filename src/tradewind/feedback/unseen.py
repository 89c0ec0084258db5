"""The monitor's errors on models that it was not trained on, and the coverage of its interval."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from tradewind.climate.grids import GLOBAL
from tradewind.feedback import monitor, skill, splits, training_range, uncertainty
from tradewind.feedback.baselines import Linear
from tradewind.feedback.model_runs import ModelRuns

_LAST_HISTORICAL_YEAR = 2014


@dataclass(frozen=True)
class Trial:
    """A learner that was trained without one model.

    Parameters
    ----------
    learner
        Predicts the response.
    gradient
        Its mean gradient (lat, lon) in W m-2 K-1.
    """

    learner: monitor.Learner
    gradient: np.ndarray

    @classmethod
    def ridge(cls, runs: ModelRuns) -> Self:
        """Fit a ridge regression, which stands in for the networks at far less cost.

        Parameters
        ----------
        runs
            The runs of the other models.
        """
        linear = Linear.ridge(*splits.training_arrays(runs.every))
        return cls(linear, linear.gradient)


def errors_by_model(
    runs: ModelRuns, trials: Mapping[str, Trial], length: int
) -> dict[str, xr.Dataset]:
    """Return each left-out model's `skill.window_errors`.

    Parameters
    ----------
    runs
        The runs of all models.
    trials
        For each model, the learner that never saw it.
    length
        The years in a window.
    """
    return {
        model: skill.window_errors(trial.learner, runs.runs_of(model).values(), length)
        for model, trial in trials.items()
    }


def coverage(
    runs: ModelRuns, trials: Mapping[str, Trial], errors: Mapping[str, xr.Dataset], length: int
) -> xr.Dataset:
    """Monitor each left-out model's runs as if they were observations, and check the interval.

    Nothing of a model enters its own training range, and its own errors are not in its interval.

    Parameters
    ----------
    runs, trials, length
        As for `errors_by_model`.
    errors
        Its result.

    Returns
    -------
    xr.Dataset
        Along (unseen_run, unseen_year), in W m-2 K-1: `unseen_feedback` from the run's fluxes, and
        `predicted_unseen_feedback` with its 90% limits `unseen_lower` and `unseen_upper`.
        `unseen_coverage` is the share of the runs that are covered in their last window up to 2014.
    """
    results, covered = {}, []
    for model, trial in trials.items():
        others = runs.without(model)
        if not others.historical:  # it was the only coupled model, so no member tests its trial
            continue
        known = training_range.measure(list(others.stages.values()))
        members = skill.window_errors(trial.learner, others.unseen_members(), length)
        trust = uncertainty.errors_of(members, {m: e for m, e in errors.items() if m != model})
        trust["raw_gradient"] = ("stage", *GLOBAL.dims), trial.gradient[None]
        trust["training_range"] = known.training_range
        for name, run in runs.runs_of(model).items():
            run = run.assign(observed=xr.ones_like(run.temperature))
            each = monitor.feedback(run, monitor.respond(trial.learner, run.maps), None, length)
            each["pattern_distance"] = training_range.pattern_distance(run, known, length)
            found = uncertainty.interval(each.expand_dims("product"), trust)
            truth = monitor.slopes(run.response, run.temperature, length)
            inside = (found.feedback_lower <= truth) & (truth <= found.feedback_upper)
            covered.append(bool(inside.sel(year=slice(_LAST_HISTORICAL_YEAR))[-1]))
            results[f"{model}/{name}"] = xr.Dataset(
                {
                    "unseen_feedback": truth,
                    "predicted_unseen_feedback": found.feedback,
                    "unseen_lower": found.feedback_lower,
                    "unseen_upper": found.feedback_upper,
                }
            )
    labels = xr.DataArray(list(results), dims="unseen_run")
    stacked = xr.concat(list(results.values()), labels, join="outer").rename(year="unseen_year")
    return stacked.assign(unseen_coverage=np.mean(covered))
