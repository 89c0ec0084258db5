"""The figures that `--plot` draws for the `tradewind enso` commands."""

import xarray as xr

from tradewind.plotting import style
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.style import BLACK, BLUE, GREY, RED


def _amplitude(result: xr.Dataset) -> FigureBuilder:
    builder = FigureBuilder(result, "a", 3)
    ax = builder.panel("a", "Standard deviation of Niño3.4")
    ax.plot(result.year, result.amplitude, ".-", color=BLACK)
    ax.set(xlabel=style.WINDOW_AXIS, ylabel="ENSO amplitude (K)")
    return builder


def _events(result: xr.Dataset) -> FigureBuilder:
    builder = FigureBuilder(result, "a", 3)
    ax = builder.panel("a", "Detrended November\N{EN DASH}January Niño3.4")
    for sign, colour, name in ((1, RED, "El Niño"), (-1, BLUE, "La Niña"), (0, GREY, "Neutral")):
        index = result["index"][result.phase == sign]
        if index.size:
            ax.bar(index.winter, index, color=colour, label=f"{name} ({index.size})")
    ax.set(xlabel="Year of the December", ylabel="Anomaly (K)")
    style.legend(ax, 3, 0.1)
    return builder


def _projection(result: xr.Dataset) -> FigureBuilder:
    builder = FigureBuilder(result, "a", 3.2)
    ax = builder.panel("a", "The released ensemble, given the warming pattern")
    low, high, each = result.projection_lower, result.projection_upper, result.projection_by_network
    if "year" in result.dims:
        ax.plot(result.year, result.projection, color=RED, label="Weighted network")
        ax.fill_between(result.year, low, high, color=RED, alpha=0.15, lw=0, label="Interval")
        ax.plot(result.year, result.amplitude, color=BLACK, label="The input's amplitude")
        ax.set_xlabel(style.WINDOW_AXIS)
    else:
        ax.axhline(result.projection.item(), color=RED, label="Weighted network")
        ax.axhspan(low.item(), high.item(), color=RED, alpha=0.15, lw=0, label="Interval")
        ax.plot(each, "o", color=BLACK, label="Each network")
        style.categories(ax, each.network.values.tolist())
    ax.set_ylabel("ENSO amplitude (K)")
    style.legend(ax, 3, 0.12)
    builder.explain(result.attrs["summary"])
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {
    ("projection", "projection_by_network"): _projection,
    ("phase", "index"): _events,
    ("amplitude",): _amplitude,
}
"""Each drawing function, keyed by the variables that identify its result. The first match wins."""
