"""The trust card of an `enso` release."""

from collections.abc import Iterator

import xarray as xr

from tradewind.enso.headline import STILL_IMPROVING
from tradewind.enso.report.reading import has_holdout, settings_of
from tradewind.phrases import count
from tradewind.plotting.formatting import number, scenario, window
from tradewind.report.card import Finding, TrustCard

_POOR_VALIDATION = 0.5
"""A network with a lower correlation than this on its own model has learned little."""


def card(result: xr.Dataset) -> TrustCard:
    """Build the trust card: the evidence for and against the projection.

    Parameters
    ----------
    result
        An `enso` release.
    """
    settings = settings_of(result)
    return TrustCard(
        f"ENSO amplitude in {window(settings.horizon, settings.window)} under "
        f"{scenario(settings.headline_scenario)}",
        f"{settings.level:.0%} predictive interval",
        list(_findings(result)),
    )


def _findings(result: xr.Dataset) -> Iterator[Finding]:
    settings = settings_of(result)
    end = result.sel(scenario=settings.headline_scenario, year=settings.horizon)
    if has_holdout(result):
        yield from _headline(end, settings.level)
    yield from _skill(result, settings.stop_on == "observations")
    yield from _training(result, end)


def _headline(end: xr.Dataset, level: float) -> Iterator[Finding]:
    """Yield the findings on the projection itself, from the release at the headline's window."""
    used = bool(end.network_share.any())
    yield Finding(
        "Anchored baseline",
        f"{number(end.anchored_projection)} K",
        f"The observed {number(end.observed_base)} K times the models' mean relative change, with "
        f"no network. Its interval is {number(end.anchored_lower)} to "
        f"{number(end.anchored_upper)} K.",
    )
    yield Finding(
        "Networks in the headline",
        number(end.network_share.sum(), ".0%") if used else "Not used",
        "They move the headline from the baseline only if that helps significantly in left-out "
        f"families of models (p = {number(end.network_share_p_value.min(), '.2g')}).",
        not used,
    )
    yield Finding(
        "The paper's projection",
        f"{number(end.paper_projection)} K",
        f"With equal weights it is {number(end.projection_equal_weights)} K. The models' own mean "
        f"is {number(end.raw_projection)} K.",
    )
    if end.measured_coverage.isnull():
        need = "It needs models of two families or more."
        yield Finding("Test on left-out models", "Not made", need, True)
        return
    ours, anchored, paper = (end.sel(approach=name) for name in ("headline", "anchored", "paper"))
    tested = int(ours.holdout_projection.count())
    yield Finding(
        "Error on left-out models",
        f"{number(ours.holdout_rmse)} K",
        f"Each gives only its history, and its family is left out. The anchored baseline's RMSE is "
        f"{number(anchored.holdout_rmse)} K and the paper's method's {number(paper.holdout_rmse)} "
        f"K. The headline's CRPS is {number(ours.holdout_crps)} K.",
        bool(ours.holdout_rmse > anchored.holdout_rmse + 0.005),
    )
    yield Finding(
        "Coverage on left-out models",
        f"{round(tested * ours.holdout_coverage.item())} of {tested}",
        f"How many lie inside the {level:.0%} interval, whose mean width is "
        f"{number(ours.holdout_width)} K.",
        bool(ours.holdout_coverage < level - 0.1),
    )


def _skill(result: xr.Dataset, in_sample: bool) -> Iterator[Finding]:
    """Yield the findings on the networks' skill."""
    evidence = (
        f"r = {number(result.constrained_correlation.mean())}. By chance alone: "
        f"p = {number(result.p_value.min(), '.2g')} for the best network, and "
        f"{number(result.constrained_p_value, '.2g')} for the weighted one."
    )
    if has_holdout(result):
        evidence += (
            " With ENSO's own residual left in the mean state, as in the paper, "
            f"r = {number(result.paper_constrained_correlation.mean())}."
        )
    yield Finding(
        "Skill on observations",
        "Demonstrated" if result.skill_demonstrated else "Not demonstrated",
        evidence + " It is in sample." * in_sample,
        not result.skill_demonstrated,
    )
    own = result.validation_correlation
    poor = result.weight.where(~(own >= _POOR_VALIDATION)).sum()
    yield Finding(
        "Skill on their own models",
        f"r = {number(own.median())}",
        f"The median on the validation members; the lowest is {number(own.min())}. Networks below "
        f"{_POOR_VALIDATION} hold {number(poor, '.0%')} of the weight.",
        bool(poor > 0.25),
    )
    yield Finding(
        "Independent windows",
        number(result.effective_windows, ".1f"),
        "The effective sample size of the observed windows, which overlap.",
    )
    yield Finding(
        "Effective models",
        f"{number(result.effective_models, '.1f')} of {result.model.size}",
        "How many networks share the weight.",
        result.model.size == 1,
    )
    if result.left_out_rmse.notnull():
        linear = result.baseline_left_out_rmse.min()
        yield Finding(
            "Error given the true pattern",
            f"{number(result.left_out_rmse)} K",
            "The weighted network on a left-out model's own future mean states. The better linear "
            f"baseline has {number(linear)} K, and the weights gain "
            f"{number(result.gain_over_equal_weights, '+.0%')} on equal ones.",
            bool(linear < result.left_out_rmse or result.gain_over_equal_weights <= 0),
        )


def _training(result: xr.Dataset, end: xr.Dataset) -> Iterator[Finding]:
    """Yield the findings on what the networks were trained on, and for how long."""
    outside = int(end.outside_training_range.sum())
    yield Finding(
        "Outside the training range",
        f"{outside} of {count(result.model.size, 'pattern')}",
        "The headline's warming patterns on which networks with most of the weight extrapolate.",
        outside > 0,
    )
    observed = result.observed_outside_training_range.max("product")
    yield Finding(
        "Observations outside the training range",
        f"{int(observed.sum())} of {count(int(observed.count()), 'window')}",
        "The observed windows on which they extrapolate, in any product.",
        bool(observed.mean() > 0.1),
    )
    if "still_improving" in result:
        names = result.network[result.still_improving >= STILL_IMPROVING].values.tolist()
        yield Finding(
            "Training cut short",
            f"{len(names)} of {count(result.network.size, 'ensemble')}",
            "Those in which half of the learners or more reached `max_epochs` while still improving"
            + (f": {', '.join(names)}. Raise `enso.network.max_epochs`." if names else "."),
            bool(names),
        )
