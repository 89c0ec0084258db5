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
"""The colour of contours on maps, chosen because no colour scale contains it."""
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY)
DIVERGING, SEQUENTIAL = cm.vik, cm.lajolla_r
WINDOW_AXIS = "Last year of the window"

_SETTINGS: dict[str, Any] = {
    "text.parse_math": False,  # a user's name with dollar signs is not a formula
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # otherwise each draw measures all ticks to place the title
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
    """Return a context in which Tradewind's matplotlib settings replace the user's."""
    return matplotlib.style.context(["default", _SETTINGS])


def levels(*fields: xr.DataArray, signed: bool = True) -> np.ndarray:
    """Return round colour levels that cover all but the most extreme 0.2% of each field.

    Parameters
    ----------
    *fields
        The fields that will share the levels. Missing values are ignored.
    signed
        Whether the levels are symmetric about zero, rather than start at it.
    """
    sizes = [np.abs(f.values[np.isfinite(f.values)]) for f in fields]
    reach = max((float(np.quantile(s, 0.998)) for s in sizes if s.size), default=0) or 1
    steps = MaxNLocator(10, steps=[1, 2, 2.5, 5, 10]).tick_values(0, reach)
    return np.r_[-np.flip(steps[1:]), steps] if signed else np.asarray(steps)


def members(ax: Axes, series: xr.DataArray, dim: str, colour: str, label: str) -> None:
    """Plot each member as a thin line, and their mean as a thick one.

    Parameters
    ----------
    ax
        The axes to draw in.
    series
        Values along `dim` and one other dimension, whose coordinate is the horizontal axis.
    dim
        The dimension of the members. Members without any value are skipped.
    colour
        The colour of all the lines.
    label
        The mean's entry in the legend.
    """
    series = series.dropna(dim, how="all").transpose(..., dim)
    years = series[series.dims[0]]
    if series.sizes[dim] > 1:
        ax.plot(years, series, color=colour, lw=0.5, alpha=0.5)
    ax.plot(years, series.mean(dim), color=colour, label=label)


def categories(ax: Axes, names: list[str]) -> None:
    """Label the horizontal axis with categories, slanted if they would overlap.

    Parameters
    ----------
    ax
        The axes to label.
    names
        The labels of the positions 0, 1, 2 and so on.
    """
    crowded = len(names) * max(map(len, names)) > 95 * ax.get_position().width
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **(slant if crowded else {}))
    ax.set_xlim(-0.6, len(names) - 0.4)
    ax.tick_params(axis="x", length=0)


def zero(ax: Axes) -> None:
    """Draw a thin horizontal line at zero.

    Parameters
    ----------
    ax
        The axes. The line goes behind their data.
    """
    ax.axhline(0, color=GREY, lw=0.5, zorder=0)


def legend(ax: Axes, columns: int = 1, room: float = 0.25, **options: Any) -> None:
    """Add a legend above the data. Call it after everything else is plotted.

    Parameters
    ----------
    ax
        The axes whose labelled artists it lists.
    columns
        The number of columns in the legend.
    room
        The fraction by which the vertical axis is extended to make room.
    **options
        Passed to matplotlib's `legend`.
    """
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + room * (high - low))
    ax.legend(loc="upper left", ncols=columns, borderaxespad=0.2, **options)


def gaussian(ax: Axes, mean: float, spread: float, colour: str, upright: bool = True) -> None:
    """Plot a normal density, labelled with its mean and standard deviation.

    Parameters
    ----------
    ax
        The axes to draw in.
    mean, spread
        The mean and the standard deviation, in K.
    colour
        The colour of the curve.
    upright
        Whether the density is on the vertical axis, rather than the horizontal.
    """
    z = np.linspace(-3.5, 3.5, 101)
    curve = mean + spread * z, np.exp(-(z**2) / 2) / (spread * np.sqrt(2 * np.pi))
    label = f"{number(mean)} ± {number(spread)} K"
    ax.plot(*(curve if upright else curve[::-1]), color=colour, label=label)
