"""The trust card of an `enso` release."""

from collections.abc import Iterator

import xarray as xr

from tradewind.enso.report.reading import settings_of
from tradewind.phrases import count
from tradewind.plotting.formatting import number, scenario, window
from tradewind.report.card import Finding, TrustCard


def card(result: xr.Dataset) -> TrustCard:
    """Build the trust card: the evidence for and against the projection.

    Parameters
    ----------
    result
        An `enso` release.
    """
    settings = settings_of(result)
    return TrustCard(
        f"ENSO amplitude in {window(settings.horizon)} under "
        f"{scenario(settings.headline_scenario)}",
        f"{settings.level:.0%} predictive interval",
        list(_findings(result)),
    )


def _findings(result: xr.Dataset) -> Iterator[Finding]:
    settings, models = settings_of(result), result.model.size
    yield Finding(
        "Skill on observations",
        "Demonstrated" if result.skill_demonstrated else "Not demonstrated",
        f"r = {number(result.constrained_correlation.mean())}. By chance alone: "
        f"p = {number(result.p_value.min(), '.2g')} for the best network, and "
        f"{number(result.constrained_p_value, '.2g')} for the weighted one."
        + " It is in sample."
        * (settings.stop_on == "observations"),
        not result.skill_demonstrated,
    )
    yield Finding(
        "Independent windows",
        number(result.effective_windows, ".1f"),
        "The effective sample size of the observed windows, which overlap.",
    )
    yield Finding(
        "Effective models",
        f"{number(result.effective_models, '.1f')} of {models}",
        "How many networks share the weight.",
        models == 1,
    )
    if result.measured_coverage.isnull():
        need = "It needs models of two institutions or more."
        yield Finding("Test on left-out models", "Not made", need, True)
    else:
        yield from _left_out(result, settings.level)
    end = result.sel(scenario=settings.headline_scenario, year=settings.horizon)
    outside = int(end.outside_training_range.sum())
    yield Finding(
        "Outside the training range",
        f"{outside} of {count(models, 'pattern')}",
        "The headline's warming patterns on which networks with most of the weight extrapolate.",
        outside > 0,
    )
    yield Finding(
        "With equal weights",
        f"{number(end.projection_equal_weights)} K",
        f"The headline without the observations' weights. The models' own mean is "
        f"{number(end.raw_projection)} K.",
    )


def _left_out(result: xr.Dataset, level: float) -> Iterator[Finding]:
    """Yield the findings of the model-as-truth test."""
    yield Finding(
        "Coverage on left-out models",
        number(result.measured_coverage, ".0%"),
        f"The share of their future windows inside the {level:.0%} interval.",
        bool(result.measured_coverage < level - 0.1),
    )
    linear = result.baseline_left_out_rmse.min()
    yield Finding(
        "Error on left-out models",
        f"{number(result.left_out_rmse)} K",
        f"The better linear baseline has an error of {number(linear)} K.",
        bool(linear < result.left_out_rmse),
    )
    yield Finding(
        "Gain from the weights",
        number(result.gain_over_equal_weights, "+.0%"),
        "How much smaller that error is than with equal weights.",
        bool(result.gain_over_equal_weights <= 0),
    )
