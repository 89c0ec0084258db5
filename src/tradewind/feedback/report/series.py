"""Figures 1 and 3: the feedback through time, and its parts in an ensemble."""

import json
from itertools import cycle
from math import comb

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.phrases import count
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder, MissingInputError
from tradewind.plotting.style import BLUE, GREEN, ORANGE, PURPLE, RED, SKY

FEEDBACK = "Feedback (W m⁻² K⁻¹)"
_REMOVED = {"enso": ("Without ENSO", PURPLE), "pdo": ("Without the PDO", "#7a4b1e")}
_COMPONENTS = {
    "net": "Net",
    "shortwave-clear": "Shortwave, clear sky",
    "longwave-clear": "Longwave, clear sky",
    "shortwave-cloud": "Shortwave, cloud",
    "longwave-cloud": "Longwave, cloud",
}


def with_interval(ax: Axes, result: xr.Dataset, label: str) -> None:
    ax.plot(result.year, result.feedback, color=RED, lw=1.8, label=label, zorder=4)
    low, high = result.feedback_lower, result.feedback_upper
    ax.fill_between(result.year, low, high, color=RED, alpha=0.13, lw=0, label="90% interval")
    outside = (result.out_of_range == 1).any(set(result.out_of_range.dims) - {"year"})
    if outside.any():
        marked, label = result.feedback.where(outside), "Outside the training range"
        ax.plot(result.year, marked, "o", c=RED, mfc="w", mew=0.7, ms=2.8, zorder=5, label=label)
    ax.set(xlabel=style.WINDOW_AXIS, ylabel=FEEDBACK)


def through_time(result: xr.Dataset) -> FigureBuilder:
    sheet, products = FigureBuilder(result, "a;b", 5.6), count(result.product.size, "product")
    ax = sheet.panel("a", "Networks, models and satellites")
    with_interval(ax, result, f"Networks on {products}")
    ax.plot(result.year, result.feedback_by_product.T, color=RED, lw=0.5, alpha=0.6)
    if "amip_feedback" in result:
        label = f"amip-piForcing, {count(result.amip_model.size, 'model')}"
        style.members(ax, result.amip_feedback, "amip_model", BLUE, label)
    else:
        sheet.omit("amip-piForcing models", "their runs (`feedback.fine_tuning`)")
    plain = [name for name, control in _controls(result).items() if not control]
    for name, colour in zip(plain, cycle((ORANGE, GREEN, SKY))):
        runs = result.simulated_feedback.sel(simulation=name, component="net")
        style.members(ax, runs, "run", colour, f"Simulation: {name}")
    if not plain:
        sheet.omit("other ensembles", "their runs (`feedback.simulations`)")
    if "satellite_feedback" not in result:
        sheet.omit("the satellite estimate", "net flux and forcing (`feedback.satellite`)")
    elif result.satellite_feedback.isnull().all():
        sheet.omit("the satellite estimate", "30 years of net flux (`feedback.satellite.deep_c`)")
    else:
        style.members(ax, result.satellite_feedback, "product", "#5b2a86", "Satellite")
    style.legend(ax, 3, 0.18)

    ax = sheet.panel("b", "With one mode of variability, or some years, removed")
    ax.plot(result.year, result.feedback, color=RED, lw=1.8, label="All variability", zorder=4)
    for removed in result.removed.values:
        label, colour = _REMOVED.get(removed, (f"Without {removed}", style.GREY))
        each = result.feedback_without_by_product.sel(removed=removed)
        ax.plot(result.year, each.T, color=colour, lw=0.5, alpha=0.5)
        ax.plot(
            result.year, result.feedback_without.sel(removed=removed), color=colour, label=label
        )
    if "pdo" not in result.removed:
        sheet.omit("the feedback without the PDO", "its index (`feedback.pdo`)")
    ax.set(xlabel=style.WINDOW_AXIS, ylabel=FEEDBACK)
    style.legend(ax, 4, 0.12)
    sheet.caption = (
        "The slope of the global radiative response on global temperature in each 30-year window; "
        "a more negative value is a more stable climate. Thin lines are single products, models or "
        "members, and thick lines their mean. In (b), ENSO and the PDO are regressed out of the "
        "temperature maps before the networks see them."
    )
    return sheet


def components(result: xr.Dataset) -> FigureBuilder:
    controls = _controls(result)
    if not controls:
        raise MissingInputError(
            "an ensemble with clear-sky fluxes, and a perturbed one (`feedback.simulations`)"
        )
    perturbed = next((name for name in controls if controls[name]), None)
    control = controls.get(perturbed or "") or max(controls, key=lambda n: _parts(result, n))
    split = _parts(result, control) > 1
    sheet = FigureBuilder(result, "aa;bc;de", 6.4) if split else FigureBuilder(result, "a", 2.8)
    for letter, (component, title) in zip(sheet.axes, _COMPONENTS.items(), strict=False):
        ax, own = sheet.panel(letter, title), result.sel(component=component)
        style.members(ax, own.simulated_feedback.sel(simulation=control), "run", ORANGE, control)
        if perturbed:
            _perturbed(ax, own.sel(simulation=perturbed), perturbed)
        ax.set_ylabel(FEEDBACK)
        if letter in "ade":
            ax.set_xlabel(style.WINDOW_AXIS)
    style.legend(sheet.axes["a"], 5, 0.18)
    parts = list(sheet.axes.values())[1:]
    reach = max((np.ptp(ax.get_ylim()) for ax in parts), default=0)
    for ax in parts:
        ax.set_ylim(np.mean(ax.get_ylim()) + reach * np.array([-0.5, 0.5]))
    if not split:
        sheet.omit("the four components", "rsutcs and rlutcs (`components` of the simulation)")
    if perturbed:
        sheet.explain(_verdict(result, perturbed, control))
    else:
        sheet.omit("the perturbed ensemble", "a simulation with a `control`")
    sheet.caption = (
        f"The feedback of the simulation {control}, from its own fluxes. Thin lines are members."
    )
    sheet.caption += " The axes of (b) to (e) span the same range." * split + bool(perturbed) * (
        f" The band holds 95% of bootstrapped means of as many of them as {perturbed} has. It "
        "flags too much, so dots mark windows where a permutation test finds a difference at 5%."
    )
    return sheet


def _verdict(result: xr.Dataset, perturbed: str, control: str) -> str:
    """What the dots mean, or why there can be none."""
    ours, theirs = (
        result.simulated_feedback.sel(simulation=name).dropna("run", how="all").run.size
        for name in (perturbed, control)
    )
    if (1 + (ours == theirs)) / comb(ours + theirs, ours) > 0.05:
        return f"With {ours} and {theirs} members, no difference can be significant at 5%."
    return "Dots mark the windows in which a permutation test finds a difference at 5%."


def _perturbed(ax: Axes, own: xr.Dataset, name: str) -> None:
    style.members(ax, own.simulated_feedback, "run", GREEN, name)
    low, median, high = own.control_quantiles.transpose("quantile", ...)
    ax.fill_between(low.model_year, low, high, color=BLUE, alpha=0.18, lw=0, label="Bootstrap, 95%")
    ax.plot(median.model_year, median, color=BLUE, lw=0.8, label="Its median")
    marked = own.simulated_feedback.mean("run").where(own.perturbation_p_value <= 0.05)
    if marked.notnull().any():
        ax.plot(marked.model_year, marked, "o", color=GREEN, mec="k", mew=0.4, label="p ≤ 0.05")


def _controls(result: xr.Dataset) -> dict[str, str | None]:
    """Each simulation, with the one that it perturbs."""
    simulations = json.loads(result.attrs["settings"])["simulations"]
    return {name: simulation["control"] for name, simulation in simulations.items()}


def _parts(result: xr.Dataset, name: str) -> int:
    return (
        result.simulated_feedback.sel(simulation=name).dropna("component", how="all").component.size
    )
