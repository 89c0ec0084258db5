"""The title and headline of a release, and the caveats that go with them."""

import xarray as xr

from tradewind.climate.indices import sst_index
from tradewind.enso.settings import EnsoSettings
from tradewind.phrases import count

STILL_IMPROVING = 0.5
"""An ensemble counts as cut short if this share of its learners was still improving at the end."""


def is_constrained(result: xr.Dataset) -> bool:
    """Return whether observations constrain the change, and not only the base of the projection.

    Parameters
    ----------
    result
        The variables of the release.
    """
    return bool(result.skill_demonstrated and result.network_share.any())


def title(result: xr.Dataset) -> str:
    """Return the title of a release.

    Parameters
    ----------
    result
        The variables of the release.
    """
    kind = "Observation-constrained projection" if is_constrained(result) else "Projection"
    return f"{kind} of ENSO amplitude"


def headline(result: xr.Dataset, present: int, settings: EnsoSettings) -> str:
    """State the projection, its observed base and the forced change, followed by every caveat.

    Parameters
    ----------
    result
        The variables of the release.
    present
        The last year of the last observed window.
    settings
        The study's settings, which give the scenario, the horizon and the interval's level.
    """

    def window(last: int) -> str:
        return f"{last - settings.window + 1}-{last}"

    scenario, horizon = settings.headline_scenario, settings.horizon
    final = result.sel(scenario=scenario, year=horizon)
    index = "" if settings.index == "nino34" else f" ({sst_index(settings.index).label})"
    sentences = [
        f"ENSO amplitude{index} under {scenario} in {window(horizon)}: {final.projection:.2f} K "
        f"({settings.level:.0%} predictive interval {final.projection_lower:.2f} to "
        f"{final.projection_upper:.2f} K).",
        f"Observed: {result.observed_amplitude.sel(year=present).mean():.2f} K in "
        f"{window(present)}, and a base of {result.observed_base:.2f} K over "
        f"{int(result.base_first_year)}-{int(result.base_last_year)}.",
        f"The forced change from that base, without one window's noise, is "
        f"{final.forced_change:+.0%} ({final.forced_change_lower:+.0%} to "
        f"{final.forced_change_upper:+.0%}).",
        _method(result, final),
        caveats(result, settings),
        f"The paper's method gives {final.paper_projection:.2f} K.",
    ]
    if outside := int(final.outside_training_range.sum()):
        sentences.append(
            f"{outside} of {result.model.size} warming patterns lie outside the training range."
        )
    return " ".join(sentences)


def _method(result: xr.Dataset, final: xr.Dataset) -> str:
    """Say where the change comes from."""
    if result.network_share.any():
        return (
            "The networks improve on the models' mean change in left-out models, which alone "
            f"would give {final.anchored_projection:.2f} K."
        )
    reason = (
        "there are too few families of models to test the networks"
        if result.network_share_p_value.isnull().all()
        else "the networks do no better in left-out models"
    )
    return f"It is the models' mean change: {reason}."


def caveats(result: xr.Dataset, settings: EnsoSettings) -> str:
    """State whether the networks have skill, and the other limits of any use of them.

    Parameters
    ----------
    result
        The variables of the release.
    settings
        The settings that the release was made with.
    """
    sentences = [_verdict(result, settings)]
    if short := int((result.still_improving >= STILL_IMPROVING).sum()):
        sentences.append(f"{count(short, 'ensemble')} reached `max_epochs` while still improving.")
    if result.model.size == 1:
        sentences.append("With one model, the disagreement between models is not measured.")
    if settings.variable != "tos":
        sentences.append("Air temperature stands in for the models' SST.")
    return " ".join(sentences)


def _verdict(result: xr.Dataset, settings: EnsoSettings) -> str:
    """Say whether the observations support the networks."""
    correlation = f"r = {result.constrained_correlation.mean():.2f}"
    if settings.stop_on == "observations":
        return (
            f"The networks have no demonstrated skill: their {correlation} with observed amplitude "
            "is in sample, because the observations stopped their training."
        )
    p_value = max(float(result.p_value.min()), float(result.constrained_p_value))
    evidence = f"{correlation}, p = {p_value:.2g}"
    if result.skill_demonstrated:
        return f"The weighted network follows observed amplitude ({evidence})."
    return (
        f"The networks have no demonstrated skill on observations ({evidence}), "
        "so they are not an observational constraint."
    )
