"""Figure 5: the projection, its peak, and the plane that approximates it."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.enso.report.reading import group_name, has_holdout, settings_of
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder
from tradewind.plotting.formatting import number, scenario, window
from tradewind.plotting.maps import Scale
from tradewind.plotting.style import BLUE, GREEN, GREY, RED


def projection(result: xr.Dataset) -> FigureBuilder:
    """Draw the headline scenario's projection, with its distribution, peak and fitted plane.

    Parameters
    ----------
    result
        An `enso` release.
    """
    settings, present = settings_of(result), int(result.attrs["last_observed_window"])
    result = result.sel(scenario=settings.headline_scenario)
    if not has_holdout(result):
        result = result.assign(paper_projection=result.projection)
    builder = FigureBuilder(result, "aaab;ccdd", 5.8, width_ratios=(1, 1, 0.7, 1.1))
    first = builder.panel("a", f"ENSO amplitude under {scenario(settings.headline_scenario)}")
    _series(first, result, settings.level)

    ax = builder.panel("b", "The paper's spread")
    for kind, colour in (("raw", BLUE), ("constrained", GREEN)):
        one = result.sel(kind=kind)
        ax.barh(one.bin, one.distribution, 0.05, color=colour, alpha=0.2)
        style.gaussian(
            ax, one.distribution_mean.item(), one.distribution_spread.item(), colour, False
        )
    ax.set(xlabel="Density (K⁻¹)", ylim=first.get_ylim())
    ax.legend(loc="upper left", borderaxespad=0.2, handlelength=0.8)

    future = result.sel(year=slice(present, None))
    _relative(builder.panel("c", f"Relative to {window(present, settings.window)}"), future)
    _plane(builder.panel("d", "Dependence on the mean state"), result, present, settings.horizon)
    builder.explain(
        f"{result.attrs['caveats']} The paper's spread in (b) is over patterns and years alone, "
        "so it is not the uncertainty of the projection."
    )
    builder.caption = (
        f"(a) The projection, with the {settings.level:.0%} interval of one window's amplitude. "
        "The paper's method applies the weighted network to the models' warming patterns, and its "
        "spread is over those patterns alone. Panels (b) to (d) show the paper's method. "
        "(b) All models and windows after the observations, with Gaussian fits. (c) A dot marks "
        "the peak of a curve that reverses. (d) Shading is a plane fitted to the projections "
        f"of all models (R² = {number(result.linear_r2)}); dots follow their mean warming."
    )
    return builder


def _series(ax: Axes, result: xr.Dataset, level: float) -> None:
    year = result.year
    ax.plot(year, result.projection, color=RED, label="Projection", zorder=3)
    label = f"{level:.0%} predictive interval"
    low, high = result.projection_lower, result.projection_upper
    ax.fill_between(year, low, high, color=RED, alpha=0.13, lw=0, label=label)
    if has_holdout(result) and result.network_share.any():
        ax.plot(year, result.anchored_projection, "--", color=RED, label="Anchored baseline")
    paper, spread = result.paper_projection, result.spread_warming_pattern_only
    ax.plot(year, paper, color=GREEN, label="The paper's method, ±1 s.d.")
    ax.fill_between(year, paper - spread, paper + spread, color=GREEN, alpha=0.25, lw=0)
    ax.plot(year, result.raw_projection, color=BLUE, label="Climate models, ±1 s.d.")
    for side in (-1, 1):
        ax.plot(
            year,
            result.raw_projection + side * result.raw_spread,
            ":",
            color=BLUE,
            lw=style.line(0.8),
        )
    style.members(ax, result.observed_amplitude, "product", style.ink(), "Observed")
    ax.set(xlabel=style.WINDOW_AXIS, ylabel="ENSO amplitude (K)")
    ax.set_ylim(bottom=max(ax.get_ylim()[0], 0))
    style.legend(ax, 3, 0.16)


def _relative(ax: Axes, result: xr.Dataset) -> None:
    curves = [("The paper's method", GREEN, result.normalised_projection, result.turning_year)]
    for group, colour in (("best", BLUE), ("remaining", GREY)):
        one = result.sel(group=group)
        name = group_name(result, group, "model")
        curves.append((name, colour, one.normalised_raw, one.raw_turning_year))
    for name, colour, curve, peak in curves:
        if peak.notnull():
            name += f", peak {int(peak)}"
            ax.plot(peak, curve.sel(year=int(peak)), "o", color=colour)
        if curve.notnull().any():
            ax.plot(curve.year, curve, color=colour, label=name)
    ax.axhline(1, color=GREY, lw=style.line(0.5), zorder=0)
    ax.set(xlabel=style.WINDOW_AXIS, ylabel="Relative amplitude")
    ax.locator_params("x", nbins=5)
    style.legend(ax, room=0.28)


def _plane(ax: Axes, result: xr.Dataset, present: int, horizon: int) -> None:
    path = result[["box_sst", "paper_projection"]].sel(year=slice(present, horizon)).dropna("year")
    eastern = path.box_sst.sel(box="eastern")
    gradient = eastern - path.box_sst.sel(box="central")
    x, y = np.meshgrid(
        *(v.mean().item() + np.ptp(v.values) * np.linspace(-1, 1) for v in (eastern, gradient))
    )
    plane = result.linear_intercept.item() + result.linear_eastern_slope.item() * x
    plane += result.linear_gradient_slope.item() * y
    scale = Scale.between("ENSO amplitude (K)", plane)
    colours = scale.colours
    ax.contourf(x, y, plane, scale.levels, extend="both", **colours)
    every = slice(None, None, max(path.year.size // 25, 1))
    ax.scatter(
        eastern[every],
        gradient[every],
        style.marker(4) ** 2,
        path.paper_projection[every],
        ec=style.BLACK,
        lw=style.line(0.4),
        **colours,
    )
    # Label the two ends and the peak. The intersection drops a peak that is missing or later.
    labelled = {present, int(path.year[-1]), result.turning_year.item()}
    for year in labelled & set(path.year.values):
        ax.annotate(
            f"{year:.0f}",
            (eastern.sel(year=year), gradient.sel(year=year)),
            (0, 12),
            textcoords="offset points",
            ha="center",
            color=style.BLACK,
            size=style.font(6.5),
            bbox={"fc": "white", "lw": 0, "pad": 1, "alpha": 0.85},
            arrowprops={"arrowstyle": "-", "lw": style.line(0.5), "shrinkA": 0},
        )
    ax.set(xlabel="Eastern SST (°C)", ylabel="Eastern minus central SST (K)")
    scale.bar([ax], location="right", shrink=1, aspect=25)
