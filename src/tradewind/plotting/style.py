"""The look of every figure. It replaces the user's own matplotlib settings only while drawing."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
import xarray as xr
from cmcrameri import cm
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind.plotting.formatting import number

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072b2 #d55e00 #009e73 #e69f00 #cc79a7 #56b4e9".split()  # noqa: SIM905
BLACK, GREY = "#1a1a1a", "#808080"
OUTLINE = "#00a352"
"""Of contours on maps: no colour scale holds it."""
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY)
DIVERGING, SEQUENTIAL = cm.vik, cm.lajolla_r
WINDOW_AXIS = "Last year of the 30-year window"

_SETTINGS: dict[str, Any] = {
    "text.parse_math": False,  # a name with dollar signs is no formula
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # or every drawing measures all ticks to place the title
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.xmargin": 0.02,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.fontsize": 6.5,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.2,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", _SETTINGS])


def levels(*fields: xr.DataArray, signed: bool = True) -> np.ndarray:
    """Round colour levels for all but the outermost 0.2% of each field, about zero if `signed`."""
    sizes = [np.abs(f.values[np.isfinite(f.values)]) for f in fields]
    reach = max((float(np.quantile(s, 0.998)) for s in sizes if s.size), default=0) or 1
    steps = MaxNLocator(10, steps=[1, 2, 2.5, 5, 10]).tick_values(0, reach)
    return np.r_[-np.flip(steps[1:]), steps] if signed else np.asarray(steps)


def members(ax: Axes, series: xr.DataArray, dim: str, colour: str, label: str) -> None:
    """A thin line for each of `dim`, and their mean as a thick one."""
    series = series.dropna(dim, how="all").transpose(..., dim)
    years = series[series.dims[0]]
    if series.sizes[dim] > 1:
        ax.plot(years, series, color=colour, lw=0.5, alpha=0.5)
    ax.plot(years, series.mean(dim), color=colour, label=label)


def categories(ax: Axes, names: list[str]) -> None:
    """Name the places 0, 1, ... of the horizontal axis, at a slant if they would touch."""
    crowded = len(names) * max(map(len, names)) > 95 * ax.get_position().width
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **(slant if crowded else {}))
    ax.set_xlim(-0.6, len(names) - 0.4)
    ax.tick_params(axis="x", length=0)


def zero(ax: Axes) -> None:
    ax.axhline(0, color=GREY, lw=0.5, zorder=0)


def legend(ax: Axes, columns: int = 1, room: float = 0.25, **options: Any) -> None:
    """A legend above the data, for which the axis grows by the share `room`."""
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + room * (high - low))
    ax.legend(loc="upper left", ncols=columns, borderaxespad=0.2, **options)


def gaussian(ax: Axes, mean: float, spread: float, colour: str, upright: bool = True) -> None:
    """A normal density in K, labelled with its mean and standard deviation."""
    z = np.linspace(-3.5, 3.5, 101)
    curve = mean + spread * z, np.exp(-(z**2) / 2) / (spread * np.sqrt(2 * np.pi))
    label = f"{number(mean)} ± {number(spread)} K"
    ax.plot(*(curve if upright else curve[::-1]), color=colour, label=label)
