"""The figures that `--plot` draws for the `tradewind enso` commands."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.climate.calendars import month_numbers
from tradewind.plotting import style
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.style import BLUE, GREY, RED

_INTERVAL = "Predictive interval"
_MOST_NAMED = 20
"""The members whose labels fit on an axis."""


def _name(result: xr.Dataset) -> str:
    return str(result.attrs.get("index", "Nino3.4")).replace("Nino", "Niño")


def _index(result: xr.Dataset) -> FigureBuilder:
    values, year = result.anomaly.compute(), (month_numbers(result["index"]) + 0.5) / 12
    builder = FigureBuilder(result, "a", 3)
    ax = builder.panel("a", _name(result))
    if "member" in values.dims:
        _members(ax, year, values)
    else:
        ax.plot(year, values, color=style.ink(), lw=style.line(0.7))
    ax.set(xlabel="Year", ylabel="Anomaly (K)")
    return builder


def _members(ax: Axes, x: np.ndarray, values: xr.DataArray) -> None:
    lines = ax.plot(x, values.transpose(..., "member"), color=GREY, lw=style.line(0.5))
    lines[0].set_label(f"{values.member.size} members")
    ax.plot(x, values.mean("member", skipna=False), color=style.ink(), label="Their mean")
    style.legend(ax, 2, 0.1)


def _amplitude(result: xr.Dataset) -> FigureBuilder:
    result = result.compute()
    builder = FigureBuilder(result, "a", 3)
    ax = builder.panel("a", f"Standard deviation of {_name(result)}")
    if "member" in result.dims:
        _members(ax, result.year.values, result.amplitude)
    else:
        ax.plot(result.year, result.amplitude, ".-", color=style.ink(), label="Amplitude")
        if "amplitude_lower" in result:  # an earlier version's output has no interval
            ends = result.amplitude_lower, result.amplitude_upper
            label = "90% sampling interval"
            ax.fill_between(result.year, *ends, color=style.ink(), alpha=0.15, label=label)
            style.legend(ax, 2, 0.1)
    ax.set(xlabel=style.WINDOW_AXIS, ylabel="ENSO amplitude (K)")
    return builder


def _events(result: xr.Dataset) -> FigureBuilder:
    ensemble = "member" in result.dims
    builder = FigureBuilder(result, "a", 4 if ensemble else 3)
    ax = builder.panel("a", f"Detrended November\N{EN DASH}January {_name(result)}")
    for sign, colour, name in ((1, RED, "El Niño"), (-1, BLUE, "La Niña"), (0, GREY, "Neutral")):
        chosen = (result.phase == sign).transpose(..., "winter").values
        label = f"{name} ({chosen.sum()})"
        if ensemble and sign:
            row, column = np.nonzero(chosen)
            ax.plot(
                result.winter.values[column],
                row,
                "s",
                ms=style.marker(2.5),
                color=colour,
                label=label,
            )
        elif chosen.any() and not ensemble:
            ax.bar(result.winter[chosen], result["index"][chosen], color=colour, label=label)
    ax.set(xlabel="Year of the December", ylabel="Member" if ensemble else "Anomaly (K)")
    style.legend(ax, 3, 0.1)
    if ensemble:
        rows = range(0, result.member.size, -(-result.member.size // _MOST_NAMED))
        ax.set_yticks(rows, [str(result.member.values[row]) for row in rows])
    return builder


def _projection(result: xr.Dataset) -> FigureBuilder:
    title = "The released ensemble, given the warming pattern"
    if "member" in result.dims:
        title += f": the mean of {result.member.size} members"
        drawn = ["projection", "projection_lower", "projection_upper", "projection_by_network"]
        result = result[drawn + ["amplitude"] * ("amplitude" in result)]
        result = result.mean("member", skipna=False, keep_attrs=True)
    builder = FigureBuilder(result, "a", 3.2)
    ax = builder.panel("a", title)
    low, high, each = result.projection_lower, result.projection_upper, result.projection_by_network
    if "year" in result.dims:
        ax.plot(result.year, result.projection, color=RED, label="Weighted network")
        ax.fill_between(result.year, low, high, color=RED, alpha=0.15, lw=0, label=_INTERVAL)
        ax.plot(result.year, result.amplitude, color=style.ink(), label="The input's amplitude")
        ax.set_xlabel(style.WINDOW_AXIS)
    else:
        ax.axhline(result.projection.item(), color=RED, label="Weighted network")
        ax.axhspan(low.item(), high.item(), color=RED, alpha=0.15, lw=0, label=_INTERVAL)
        ax.plot(each, "o", color=style.ink(), label="Each network")
        style.categories(ax, each.network.values.tolist())
    ax.set_ylabel("ENSO amplitude (K)")
    style.legend(ax, 3, 0.12)
    builder.explain(result.attrs["summary"])
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {
    ("projection", "projection_by_network"): _projection,
    ("phase", "index"): _events,
    ("amplitude",): _amplitude,
    ("index", "anomaly"): _index,
}
"""Each drawing function, keyed by the variables that identify its result. The first match wins."""
