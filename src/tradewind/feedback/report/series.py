"""Figures 1 and 3: the feedback through time, and its parts in an ensemble."""

import json
from itertools import cycle
from math import comb

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.feedback.report.labels import window_length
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
    """Plot the feedback with its 90% interval, and mark windows outside the training range.

    Parameters
    ----------
    ax
        The axes to draw on.
    result
        A feedback release, or the estimate for one record.
    label
        The legend entry of the line.
    """
    ax.plot(result.year, result.feedback, color=RED, lw=style.line(1.8), label=label, zorder=4)
    low, high = result.feedback_lower, result.feedback_upper
    ax.fill_between(result.year, low, high, color=RED, alpha=0.13, lw=0, label="90% interval")
    outside = (result.out_of_range == 1).any(set(result.out_of_range.dims) - {"year"})
    if outside.any():
        marked, label = result.feedback.where(outside), "Outside the training range"
        ax.plot(
            result.year,
            marked,
            "o",
            c=RED,
            mfc="w",
            mew=style.line(0.7),
            ms=style.marker(2.8),
            zorder=5,
            label=label,
        )
    ax.set(xlabel=style.WINDOW_AXIS, ylabel=FEEDBACK)


def through_time(result: xr.Dataset) -> FigureBuilder:
    """Draw the feedback beside that of models and satellites, and with variability removed.

    Parameters
    ----------
    result
        A feedback release. Curves whose inputs it lacks are named in a footnote.
    """
    builder, products = FigureBuilder(result, "a;b", 5.6), count(result.product.size, "product")
    ax = builder.panel("a", "Networks, models and satellites")
    with_interval(ax, result, f"Networks on {products}")
    ax.plot(result.year, result.feedback_by_product.T, color=RED, lw=style.line(0.5), alpha=0.6)
    if "amip_feedback" in result:
        label = f"amip-piForcing, {count(result.amip_model.size, 'model')}"
        style.members(ax, result.amip_feedback, "amip_model", BLUE, label)
    else:
        builder.omit("amip-piForcing models", "their runs (`feedback.fine_tuning`)")
    unperturbed = [name for name, control in _controls(result).items() if not control]
    for name, colour in zip(unperturbed, cycle((ORANGE, GREEN, SKY))):
        runs = result.simulated_feedback.sel(simulation=name, component="net")
        style.members(ax, runs, "run", colour, f"Simulation: {name}")
    if not unperturbed:
        builder.omit("other ensembles", "their runs (`feedback.simulations`)")
    if "satellite_feedback" not in result:
        builder.omit("the satellite estimate", "net flux and forcing (`feedback.satellite`)")
    elif result.satellite_feedback.isnull().all():
        builder.omit(
            "the satellite estimate",
            f"{window_length(result)} years of net flux (`feedback.satellite.deep_c`)",
        )
    else:
        style.members(ax, result.satellite_feedback, "product", "#5b2a86", "Satellite")
    style.legend(ax, 3, 0.18)

    ax = builder.panel("b", "With one mode of variability, or some years, removed")
    ax.plot(
        result.year,
        result.feedback,
        color=RED,
        lw=style.line(1.8),
        label="All variability",
        zorder=4,
    )
    for removed in result.removed.values:
        label, colour = _REMOVED.get(removed, (f"Without {removed}", style.GREY))
        each = result.feedback_without_by_product.sel(removed=removed)
        ax.plot(result.year, each.T, color=colour, lw=style.line(0.5), alpha=0.5)
        ax.plot(
            result.year, result.feedback_without.sel(removed=removed), color=colour, label=label
        )
    if "pdo" not in result.removed:
        builder.omit("the feedback without the PDO", "its index (`feedback.pdo`)")
    ax.set(xlabel=style.WINDOW_AXIS, ylabel=FEEDBACK)
    style.legend(ax, 4, 0.12)
    builder.caption = (
        "The slope of the global radiative response on global temperature in each "
        f"{window_length(result)}-year window; a more negative value is a more stable climate. "
        "Thin lines are single products, models or members, and thick lines their mean. In (b), "
        "ENSO and the PDO are regressed out of the temperature maps before the networks see them."
    )
    return builder


def components(result: xr.Dataset) -> FigureBuilder:
    """Draw a simulation's feedback by component, with a perturbed ensemble if there is one.

    Parameters
    ----------
    result
        A feedback release.

    Raises
    ------
    MissingInputError
        If the release has no simulations.
    """
    controls = _controls(result)
    if not controls:
        raise MissingInputError(
            "an ensemble with clear-sky fluxes, and a perturbed one (`feedback.simulations`)"
        )
    # Draw the first perturbed simulation and its control, or else the one with the most components.
    perturbed = next((name for name in controls if controls[name]), None)
    control = controls.get(perturbed or "") or max(controls, key=lambda n: _count_parts(result, n))
    split = _count_parts(result, control) > 1
    builder = FigureBuilder(result, "aa;bc;de", 6.4) if split else FigureBuilder(result, "a", 2.8)
    for letter, (component, title) in zip(builder.axes, _COMPONENTS.items(), strict=False):
        ax, own = builder.panel(letter, title), result.sel(component=component)
        style.members(ax, own.simulated_feedback.sel(simulation=control), "run", ORANGE, control)
        if perturbed:
            _perturbed(ax, own.sel(simulation=perturbed), perturbed)
        ax.set_ylabel(FEEDBACK)
        if letter in "ade":
            ax.set_xlabel(style.WINDOW_AXIS)
    style.legend(builder.axes["a"], 5, 0.18)
    # The four components get the same vertical span, so that their sizes can be compared.
    parts = list(builder.axes.values())[1:]
    span = max((np.ptp(ax.get_ylim()) for ax in parts), default=0)
    for ax in parts:
        ax.set_ylim(np.mean(ax.get_ylim()) + span * np.array([-0.5, 0.5]))
    if not split:
        builder.omit("the four components", "rsutcs and rlutcs (`components` of the simulation)")
    if perturbed:
        builder.explain(_significance_note(result, perturbed, control))
    else:
        builder.omit("the perturbed ensemble", "a simulation with a `control`")
    builder.caption = (
        f"The feedback of the simulation {control}, from its own fluxes. Thin lines are members."
    )
    builder.caption += " The axes of (b) to (e) span the same range." * split + bool(perturbed) * (
        f" The band holds 95% of bootstrapped means of as many of them as {perturbed} has. It has "
        "too many false positives, so dots mark where a permutation test finds a difference at 5%."
    )
    return builder


def _significance_note(result: xr.Dataset, perturbed: str, control: str) -> str:
    """Say what the dots mean, or why the ensembles are too small to have any."""
    size, control_size = (
        result.simulated_feedback.sel(simulation=name).dropna("run", how="all").run.size
        for name in (perturbed, control)
    )
    # This is the smallest possible p-value. With equal sizes, swapping the two groups gives a tie.
    if (1 + (size == control_size)) / comb(size + control_size, size) > 0.05:
        return f"With {size} and {control_size} members, no difference can be significant at 5%."
    return "Dots mark the windows in which a permutation test finds a difference at 5%."


def _perturbed(ax: Axes, own: xr.Dataset, name: str) -> None:
    style.members(ax, own.simulated_feedback, "run", GREEN, name)
    low, median, high = own.control_quantiles.transpose("quantile", ...)
    ax.fill_between(low.model_year, low, high, color=BLUE, alpha=0.18, lw=0, label="Bootstrap, 95%")
    ax.plot(median.model_year, median, color=BLUE, lw=style.line(0.8), label="Its median")
    marked = own.simulated_feedback.mean("run").where(own.perturbation_p_value <= 0.05)
    if marked.notnull().any():
        ax.plot(
            marked.model_year,
            marked,
            "o",
            color=GREEN,
            mec="k",
            mew=style.line(0.4),
            label="p ≤ 0.05",
        )


def _controls(result: xr.Dataset) -> dict[str, str | None]:
    """Map each simulation to its control, or to None if it is unperturbed.

    An optional simulation may be absent, and then those that perturb it are left out too.
    """
    found = result.simulation.values.tolist() if "simulation" in result.dims else []
    simulations = json.loads(result.attrs["settings"])["simulations"]
    controls = {name: each["control"] for name, each in simulations.items() if name in found}
    return {name: control for name, control in controls.items() if control in (None, *found)}


def _count_parts(result: xr.Dataset, name: str) -> int:
    """Count a simulation's components: 1 with only `net`, or 5 with clear-sky fluxes."""
    feedback = result.simulated_feedback.sel(simulation=name)
    return feedback.dropna("component", how="all").component.size
