"""The networks against observations, and the networks and the headline against left-out models."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.enso.model_as_truth import LAST_HISTORICAL_YEAR
from tradewind.enso.report.reading import by_weight, has_holdout, settings_of
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder, MissingInputError
from tradewind.plotting.formatting import number, scenario, window
from tradewind.plotting.style import BLUE, GREEN, GREY, RED

_TWO_FAMILIES = "climate models of two families or more (`enso.models`)"


def on_observations(result: xr.Dataset) -> FigureBuilder:
    """Draw each network's skill on its own model and on observations, and the time series.

    Parameters
    ----------
    result
        An `enso` release.
    """
    builder, names = FigureBuilder(result, "a;b", 5.2), by_weight(result)
    level, ranked = settings_of(result).significance, result.sel(network=names)
    observed, x = ranked.observed_correlation.mean("product"), np.arange(len(names))

    ax = builder.panel("a", "Correlation of each network with ENSO amplitude")
    labels = ("Its own model (validation member)", "Observations (dots: each product)")
    _paired_bars(ax, x, ranked.validation_correlation, observed, labels)
    ax.plot(x + 0.19, ranked.observed_correlation.transpose("network", ...), ".", color=style.ink())
    if has_holdout(result):
        paper = ranked.paper_observed_correlation.mean("product")
        label = "With ENSO's residual, as in the paper"
        ax.plot(x + 0.19, paper, "D", color=GREEN, mfc="white", label=label)
    tops = ranked.observed_correlation.max("product")
    for star in np.flatnonzero(ranked.p_value <= level):
        ax.text(star + 0.19, tops[star], "*", ha="center", va="bottom", size=style.font(10))
    ticks = [f"{name} ({ranked.weight.sel(network=name):.2f})" for name in names]
    if "pooled_validation_correlation" in result:
        pooled = result.pooled_observed_correlation.mean()
        _paired_bars(ax, np.array([len(names)]), result.pooled_validation_correlation, pooled)
        each = result.pooled_observed_correlation
        ax.plot(np.full(each.size, len(names) + 0.19), each, ".", color=style.ink())
        ticks.append("All models pooled")
    style.categories(ax, ticks)
    _correlation_axis(ax, "Model that trained the network (weight)")

    ax = builder.panel("b", "Observed and estimated amplitude")
    shared = result.observed_amplitude.dropna("year")

    def standardised(series: xr.DataArray) -> xr.DataArray:
        series = series.sel(year=shared.year)
        return (series - series.mean("year")) / series.std("year")

    style.members(ax, standardised(shared), "product", style.ink(), "Observed")
    label = f"{names[0]} network, r = {number(observed[0])}"
    each = ranked.scored_by_network if has_holdout(result) else ranked.estimated_by_network
    style.members(ax, standardised(each.isel(network=0)), "product", RED, label)
    label = f"Weighted network, r = {number(result.constrained_correlation.mean())}"
    weighted = standardised(xr.dot(each, ranked.weight, dim="network")).mean("product")
    ax.plot(shared.year, weighted, "--", color=BLUE, label=label)
    ax.set(xlabel=style.WINDOW_AXIS, ylabel="Amplitude (standard deviations)")
    style.legend(ax, 3, 0.15)
    if (ranked.p_value <= level).any():
        look = {"ls": "", "marker": (5, 2), "color": style.ink(), "mew": style.line(0.5)}
        builder.key(f"Correlation with observations significant at {level:.0%}", look)
    else:
        builder.explain(
            f"No model's network is significant at {level:.0%} on observations: the smallest p is "
            f"{number(ranked.p_value.min(), '.2g')}."
        )
    builder.caption = (
        "(a) Networks in order of weight. A star marks a correlation with observations that is "
        f"significant at {level:.0%}, allowing for overlapping windows and for the choice among "
        "networks. (b) The observed amplitude, and the networks' estimate from the observed mean "
        "state, each standardised. Thin lines are single products."
    )
    if has_holdout(result):
        builder.caption += " ENSO's own residual has been removed from the observed mean states."
    return builder


def holdout(result: xr.Dataset) -> FigureBuilder:
    """Draw the test of the headline: each model's prediction from its history, and the scores.

    Parameters
    ----------
    result
        An `enso` release.

    Raises
    ------
    MissingInputError
        If the release lacks the test, or no family of models can be left out.
    """
    if not has_holdout(result):
        raise MissingInputError("a new release (`tradewind run`)")
    if result.measured_coverage.isnull():
        raise MissingInputError(_TWO_FAMILIES)
    settings = settings_of(result)
    end = result.sel(scenario=settings.headline_scenario, year=settings.horizon)
    end = end.isel(model=np.argsort(end.raw_by_model.values))
    builder = FigureBuilder(result, "ab", 3.6, width_ratios=(5, 2))
    ax = builder.panel("a", f"Amplitude in {window(settings.horizon, settings.window)}")
    ours, x = end.sel(approach="headline"), np.arange(end.model.size)
    label = f"{settings.level:.0%} interval"
    ax.vlines(
        x, ours.holdout_lower, ours.holdout_upper, RED, lw=style.line(4), alpha=0.25, label=label
    )
    ax.plot(
        x,
        ours.holdout_projection,
        "_",
        color=RED,
        ms=style.marker(7),
        mew=style.line(1.5),
        label="Headline",
    )
    paper = end.holdout_projection.sel(approach="paper")
    ax.plot(x, paper, "D", color=GREEN, mfc="white", label="The paper's method")
    ax.plot(x, end.raw_by_model, "o", color=style.ink(), label="The model's own")
    style.categories(ax, end.model.values.tolist())
    ax.set_ylabel("ENSO amplitude (K)")
    style.legend(ax, 2, 0.2)

    ax, x = builder.panel("b", "Scores"), np.arange(end.approach.size)
    _paired_bars(ax, x, end.holdout_rmse, end.holdout_crps, ("RMSE", "CRPS"))
    style.categories(ax, end.approach.values.tolist())
    ax.set_ylabel("Error (K)")
    style.legend(ax, 2, 0.15)
    builder.caption = (
        "Each model gives only its history, and its family is left out. (b) The anchored baseline "
        "uses no network. The networks either reweight the models' own changes, or predict the "
        "change themselves. Raw is the other models' mean amplitude."
    )
    return builder


def model_as_truth(result: xr.Dataset) -> FigureBuilder:
    """Draw the model-as-truth test: one model in detail, and the correlations of all.

    Parameters
    ----------
    result
        An `enso` release.

    Raises
    ------
    MissingInputError
        If all the models are of one family, so that none can be left out.
    """
    scores = result.sel(variant="left_out")
    names = [n for n in by_weight(result) if scores.truth_networks.sel(model=n) > 0]
    if not names:
        raise MissingInputError(_TWO_FAMILIES)
    builder = FigureBuilder(result, "ab;cc", 5.2, width_ratios=(3, 1))
    series = builder.panel("a", f"{names[0]} as the truth")
    _one_truth(scores.sel(model=names[0]), series, builder.panel("b", "Future error"))

    ax, x = builder.panel("c", "Each model as the truth"), np.arange(len(names))
    left_out, kept = (result.sel(model=names, variant=v) for v in ("left_out", "paper"))
    periods = "truth_historical_correlation", "truth_future_correlation"
    _paired_bars(ax, x, left_out[periods[0]], left_out[periods[1]], ("Historical", "Future"))
    both = np.r_[x - 0.19, x + 0.19], np.concatenate([kept[name] for name in periods])
    ax.plot(
        *both, "D", color=style.ink(), mfc="white", label="With the truth's own network (in sample)"
    )
    skill = result.constrained_correlation.mean().item()
    ax.axhline(skill, color=style.ink(), ls="--", lw=style.line(0.7), label="On observations")
    style.categories(ax, names)
    _correlation_axis(ax, "Model that stands in for the observations")
    builder.caption = (
        "One model's history sets the weights, and the networks are given its future mean states. "
        "Those of its family are left out; diamonds keep them in, as the paper does. "
        "(a) The model with most weight, in its highest scenario; the dotted line ends its "
        "history, and the future r is over all scenarios. (b) The error in all scenarios, with a "
        "Gaussian fit. (c) Correlation of estimate and truth."
    )
    return builder


def _one_truth(scores: xr.Dataset, series: Axes, errors: Axes) -> None:
    last = scores.raw_by_model.dropna("scenario", how="all").scenario.values.max()
    both = scores[["raw_by_model", "truth_estimate"]].sel(scenario=last).dropna("year")
    series.plot(both.year, both.raw_by_model, color=style.ink(), label=f"Model, {scenario(last)}")
    r_past, r_future = (number(scores[f"truth_{p}_correlation"]) for p in ("historical", "future"))
    label = f"Estimate: r = {r_past} historical, {r_future} future"
    series.plot(both.year, both.truth_estimate, color=RED, label=label)
    end, label = LAST_HISTORICAL_YEAR + 0.5, "End of its history"
    series.axvline(end, ymax=0.8, color=GREY, lw=style.line(0.6), ls=":", label=label)
    series.set(xlabel=style.WINDOW_AXIS, ylabel="ENSO amplitude (K)")
    style.legend(series, 2, 0.2)

    future = scores.sel(year=slice(LAST_HISTORICAL_YEAR + 1, None))
    error = (future.truth_estimate - future.raw_by_model).values
    errors.hist(error[np.isfinite(error)], 15, density=True, color=RED, alpha=0.3)
    bias, scatter = scores.truth_future_bias.item(), scores.truth_future_scatter.item()
    style.gaussian(errors, bias, scatter, RED)
    errors.set(xlabel="Estimate minus truth (K)", ylabel="Density (K⁻¹)")
    style.legend(errors, room=0.15)


def _paired_bars(
    ax: Axes,
    x: np.ndarray,
    left: xr.DataArray,
    right: xr.DataArray,
    labels: tuple[str, str] = ("", ""),
) -> None:
    ax.bar(x - 0.19, left, 0.38, color=BLUE, label=labels[0])
    ax.bar(x + 0.19, right, 0.38, color=RED, label=labels[1])


def _correlation_axis(ax: Axes, xlabel: str) -> None:
    low = max(min(ax.get_ylim()[0], 0), -1.05)
    ax.set(xlabel=xlabel, ylabel="Correlation", ylim=(low, 1.05))
    ax.set_yticks([tick for tick in (-1, -0.5, 0, 0.5, 1) if tick >= low])
    style.zero(ax)
    style.legend(ax, 4, 0.17)
