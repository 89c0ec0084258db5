"""The headline of a release, and the caveats that go with it."""

import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError


def headline(result: xr.Dataset, present: int, settings: EnsoSettings) -> str:
    """State the projection and its interval at the horizon, followed by every caveat.

    Parameters
    ----------
    result
        The variables of the release.
    present
        The last year of the last observed window, from which the change is measured.
    settings
        The study's settings, which give the scenario, the horizon and the interval's level.

    Raises
    ------
    TradewindError
        If some model's run does not hold both windows.
    """
    scenario, horizon = settings.headline_scenario, settings.horizon
    if result.change.sel(scenario=scenario).isnull():
        raise TradewindError(
            f"not every model's {scenario} run holds the windows that end in {present} and "
            f"{horizon}. Lower `enso.horizon`."
        )
    final = result.sel(scenario=scenario, year=horizon)
    sentences = [
        f"ENSO amplitude under {scenario} in {_window(horizon)}: {final.projection:.2f} K "
        f"({settings.level:.0%} predictive interval {final.projection_lower:.2f} to "
        f"{final.projection_upper:.2f} K), {final.relative_change:+.0%} from {_window(present)}.",
        caveats(result, settings),
    ]
    if outside := int(final.outside_training_range.sum()):
        sentences.append(
            f"{outside} of {result.model.size} warming patterns lie outside the training range."
        )
    return " ".join(sentences)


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
    if result.model.size == 1:
        sentences.append("With one model, the interval omits all disagreement between models.")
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
        "so this is not an observational constraint."
    )


def _window(last: int) -> str:
    return f"{last - LENGTH + 1}-{last}"
