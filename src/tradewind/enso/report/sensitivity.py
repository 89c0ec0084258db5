"""Figure 2: where the mean state matters, and how those places have warmed."""

import numpy as np
import xarray as xr

from tradewind.climate.regions import Box
from tradewind.enso.boxes import BOXES
from tradewind.enso.mean_state import basin
from tradewind.enso.report.reading import group_name, settings_of
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder
from tradewind.plotting.formatting import scenario, span
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import Rectangular

_BASIN = Rectangular(Box("tropical Pacific", -25, 25, 120, 285))
_OCCLUSION = "occlusion sensitivity (`enso.occlusion.windows` above 0)"
_TWO_MODELS = "two climate models or more (`enso.models`)"
_COLOURS = {"central": style.BLUE, "eastern": style.RED}


def critical_regions(result: xr.Dataset) -> FigureBuilder:
    """Draw the occlusion sensitivity, and the observed and simulated SST trends of the boxes.

    Parameters
    ----------
    result
        An `enso` release. If occlusion was turned off, its panels name the setting.
    """
    builder = FigureBuilder(result, "aaabbb;ccddee", 3.9, height_ratios=(1, 1.6))
    settings = settings_of(result)
    if "occlusion" in result:
        _maps(builder, result)
        ax = builder.panel("c", f"By period, {scenario(settings.headline_scenario)}")
        means = result.occlusion_box_mean_by_period.sel(group="best")
        for box, colour in _COLOURS.items():
            ax.plot(means.sel(box=box), "o-", color=colour, label=box.capitalize())
        style.categories(
            ax, [period.capitalize().replace("-", "\N{EN DASH}") for period in means.period.values]
        )
        ax.set(ylabel="Mean sensitivity of the box", ylim=(0, 1.05 * means.max().item()))
        style.legend(ax, 2, 0.15)
    else:
        for letter, title in zip("abc", ("Best", "Remaining", "By period"), strict=True):
            builder.vacant(letter, title, _OCCLUSION)

    years = span(*settings.character.years)
    for letter, title, trends in (
        ("d", "Observed", result.observed_sst_trend),
        ("e", "Simulated", result.sst_trend),
    ):
        ax = builder.panel(letter, f"{title}, {years}")
        trends = trends.sel(box=list(_COLOURS)).transpose("box", ...)
        each = np.vstack([trends, trends[1] - trends[0]])
        ax.bar(range(3), each.mean(axis=1), 0.6, color=[*_COLOURS.values(), style.GREY], alpha=0.75)
        ax.plot(range(3), each, ".", color=style.ink())
        style.categories(ax, ["Central", "Eastern", "E \N{MINUS SIGN} C"])
        ax.set_ylabel("SST trend (K per century)")
        style.zero(ax)
    builder.axes["e"].sharey(builder.axes["d"])
    builder.axes["e"].autoscale(axis="y")
    builder.caption = (
        "(a, b) The change in a network's amplitude when one cell of the mean state is set to "
        "zero, divided by its maximum, and averaged over the networks with most weight and over "
        "the rest. The boxes are the central and eastern equatorial Pacific. (c) The best "
        f"networks' mean over each box. (d, e) Trends over {years}; dots are products or models."
    )
    return builder


def _maps(builder: FigureBuilder, result: xr.Dataset) -> None:
    maps = result.occlusion_by_group.where(xr.DataArray(basin(), dims=("lat", "lon")))
    scale = Scale.of("Occlusion sensitivity", maps, signed=False)
    for letter, group in zip("ab", ("best", "remaining"), strict=True):
        if maps.sel(group=group).isnull().all():
            builder.vacant(letter, "Remaining networks", _TWO_MODELS)
            continue
        chart = Map(builder.panel(letter, group_name(result, group, "network")), _BASIN)
        chart.cells(maps.sel(group=group), scale)
        for box in BOXES:
            chart.box(box, style.BLUE)
    look = {"color": style.BLUE, "lw": style.line(0.9)}
    builder.key("The central box (left) and the eastern box (right) in the maps", look)
    scale.bar((builder.axes[letter] for letter in "ab"), shrink=0.5)
