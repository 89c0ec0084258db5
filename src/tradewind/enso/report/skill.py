"""Figures 1 and 4: the networks against observations, and against models left out."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.enso.model_as_truth import LAST_HISTORICAL_YEAR
from tradewind.enso.report.reading import by_weight, settings_of
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder, MissingInputError
from tradewind.plotting.formatting import number, scenario
from tradewind.plotting.style import BLACK, BLUE, GREY, RED


def on_observations(result: xr.Dataset) -> FigureBuilder:
    sheet, names = FigureBuilder(result, "a;b", 5.2), by_weight(result)
    level, own = settings_of(result).significance, result.sel(network=names)
    observed, places = own.observed_correlation.mean("product"), np.arange(len(names))

    ax = sheet.panel("a", "Correlation of each network with ENSO amplitude")
    labels = ("Its own model (validation member)", "Observations (dots: each product)")
    _pairs(ax, places, own.validation_correlation, observed, labels)
    ax.plot(places + 0.19, own.observed_correlation.transpose("network", ...), ".", color=BLACK)
    tops = own.observed_correlation.max("product")
    for place in np.flatnonzero(own.p_value <= level):
        ax.text(place + 0.19, tops[place], "*", ha="center", va="bottom", size=10)
    ticks = [f"{name} ({own.weight.sel(network=name):.2f})" for name in names]
    if "pooled_validation_correlation" in result:
        pooled = result.pooled_observed_correlation.mean()
        _pairs(ax, np.array([len(names)]), result.pooled_validation_correlation, pooled)
        each = result.pooled_observed_correlation
        ax.plot(np.full(each.size, len(names) + 0.19), each, ".", color=BLACK)
        ticks.append("All models pooled")
    style.categories(ax, ticks)
    _correlation_axis(ax, "Model that trained the network (weight)")

    ax = sheet.panel("b", "Observed and estimated amplitude")
    shared = result.observed_amplitude.dropna("year")

    def standard(series: xr.DataArray) -> xr.DataArray:
        series = series.sel(year=shared.year)
        return (series - series.mean("year")) / series.std("year")

    style.members(ax, standard(shared), "product", BLACK, "Observed")
    label = f"{names[0]} network, r = {number(observed[0])}"
    style.members(ax, standard(own.estimated_by_network[{"network": 0}]), "product", RED, label)
    label = f"Weighted network, r = {number(result.constrained_correlation.mean())}"
    weighted = standard(result.estimated_amplitude).mean("product")
    ax.plot(shared.year, weighted, "--", color=BLUE, label=label)
    ax.set(xlabel=style.WINDOW_AXIS, ylabel="Amplitude (standard deviations)")
    style.legend(ax, 3, 0.15)
    sheet.explain(
        f"A star marks a correlation with observations that is significant at {level:.0%}."
        if (own.p_value <= level).any()
        else f"No model's network is significant at {level:.0%} on observations: the least p is "
        f"{number(own.p_value.min(), '.2g')}."
    )
    sheet.caption = (
        "(a) Networks in order of weight. A star marks a correlation with observations that is "
        f"significant at {level:.0%}, allowing for overlapping windows and for the choice among "
        "networks. (b) The 30-year standard deviation of Nino3.4, and the networks' estimate from "
        "the observed mean state, each standardised. Thin lines are single products."
    )
    return sheet


def model_as_truth(result: xr.Dataset) -> FigureBuilder:
    scores = result.sel(variant="left_out")
    names = [n for n in by_weight(result) if scores.truth_networks.sel(model=n) > 0]
    if not names:
        raise MissingInputError("climate models of two institutions or more (`enso.models`)")
    sheet = FigureBuilder(result, "ab;cc", 5.2, width_ratios=(3, 1))
    series = sheet.panel("a", f"{names[0]} as the truth")
    _one_truth(scores.sel(model=names[0]), series, sheet.panel("b", "Future error"))

    ax, places = sheet.panel("c", "Each model as the truth"), np.arange(len(names))
    left_out, kept = (result.sel(model=names, variant=v) for v in ("left_out", "paper"))
    periods = "truth_historical_correlation", "truth_future_correlation"
    _pairs(ax, places, left_out[periods[0]], left_out[periods[1]], ("Historical", "Future"))
    both = np.r_[places - 0.19, places + 0.19], np.concatenate([kept[name] for name in periods])
    ax.plot(*both, "D", color=BLACK, mfc="white", label="With the truth's own network (in sample)")
    skill = result.constrained_correlation.mean().item()
    ax.axhline(skill, color=BLACK, ls="--", lw=0.7, label="On observations")
    style.categories(ax, names)
    _correlation_axis(ax, "Model that stands in for the observations")
    sheet.caption = (
        "One model's history sets the weights, and its own future is the truth. The networks of "
        "that model and of its institution are left out; diamonds keep them in, as the paper does. "
        "(a) The model with most weight, in its highest scenario; the dotted line ends its "
        "history, and the future r is over all scenarios. (b) The error in all scenarios, with a "
        "Gaussian fit. (c) Correlation of estimate and truth."
    )
    return sheet


def _one_truth(own: xr.Dataset, series: Axes, errors: Axes) -> None:
    last = own.raw_by_model.dropna("scenario", how="all").scenario.values.max()
    both = own[["raw_by_model", "truth_estimate"]].sel(scenario=last).dropna("year")
    series.plot(both.year, both.raw_by_model, color=BLACK, label=f"Model, {scenario(last)}")
    past, future = (number(own[f"truth_{p}_correlation"]) for p in ("historical", "future"))
    label = f"Estimate: r = {past} historical, {future} future"
    series.plot(both.year, both.truth_estimate, color=RED, label=label)
    series.axvline(LAST_HISTORICAL_YEAR + 0.5, ymax=0.85, color=GREY, lw=0.6, ls=":")
    series.set(xlabel=style.WINDOW_AXIS, ylabel="ENSO amplitude (K)")
    style.legend(series, 2, 0.15)

    error = (own.truth_estimate - own.raw_by_model).where(own.year > LAST_HISTORICAL_YEAR).values
    errors.hist(error[np.isfinite(error)], 15, density=True, color=RED, alpha=0.3)
    bias, scatter = own.truth_future_bias.item(), own.truth_future_scatter.item()
    style.gaussian(errors, bias, scatter, RED)
    errors.set(xlabel="Estimate less truth (K)", ylabel="Density (K⁻¹)")
    style.legend(errors, room=0.15)


def _pairs(
    ax: Axes,
    places: np.ndarray,
    left: xr.DataArray,
    right: xr.DataArray,
    labels: tuple[str, str] = ("", ""),
) -> None:
    ax.bar(places - 0.19, left, 0.38, color=BLUE, label=labels[0])
    ax.bar(places + 0.19, right, 0.38, color=RED, label=labels[1])


def _correlation_axis(ax: Axes, across: str) -> None:
    low = max(min(ax.get_ylim()[0], 0), -1.05)
    ax.set(xlabel=across, ylabel="Correlation", ylim=(low, 1.05))
    ax.set_yticks([tick for tick in (-1, -0.5, 0, 0.5, 1) if tick >= low])
    style.zero(ax)
    style.legend(ax, 4, 0.17)
