"""The look of every figure, and how it gives way to a user's own matplotlib settings."""

from contextlib import AbstractContextManager
from math import ceil
from typing import Any

import matplotlib
import numpy as np
import xarray as xr
from cmcrameri import cm
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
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

WIDTH = 7.2
"""The width of a figure in inches, which is two columns of a journal."""

_FONT, _LINE, _MARKER = 7.5, 1.4, 3.5
_LARGEST_FONT = 8.5
"""The largest font, in points, with which the most crowded figures fit into `WIDTH`."""
_FONTS = {"axes.titlesize": 7.5, "legend.fontsize": 6.5, "xtick.labelsize": 7, "ytick.labelsize": 7}
_SETTINGS: dict[str, Any] = {
    "font.size": _FONT,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # otherwise each draw measures all ticks to place the title
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.xmargin": 0.02,
    "lines.linewidth": _LINE,
    "lines.markersize": _MARKER,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.2,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}
# A user's name with dollar signs is not a formula. Ticks must then not be written as formulas.
_PLAIN_TEXT = dict.fromkeys(
    ("text.parse_math", "text.usetex", "axes.formatter.use_mathtext"), False
)


def styled(*, personal: bool = False) -> AbstractContextManager[None]:
    """Return a context with Tradewind's matplotlib settings, which restores the user's on exit.

    Parameters
    ----------
    personal
        Whether the settings that the user has changed from matplotlib's defaults win over ours.
    """
    # Reading the backend would start one, and `rc_context` would not restore it.
    names = [name for name in matplotlib.rcParamsDefault if name not in ("backend", "interactive")]
    defaults: dict[Any, Any] = {name: matplotlib.rcParamsDefault[name] for name in names}
    own: dict[Any, Any] = {n: matplotlib.rcParams[n] for n in names if personal and changed(n)}
    fonts = {name: size * own.get("font.size", _FONT) / _FONT for name, size in _FONTS.items()}
    settings: dict[Any, Any] = defaults | _SETTINGS | fonts | own | _PLAIN_TEXT
    return matplotlib.rc_context(settings)


def changed(name: Any) -> bool:
    """Return whether a matplotlib setting differs from its default.

    Parameters
    ----------
    name
        A key of `rcParams`.
    """
    return bool(matplotlib.rcParams[name] != matplotlib.rcParamsDefault[name])


def font(points: float) -> float:
    """Scale a font size, or a length that holds text, with the user's `font.size`.

    Parameters
    ----------
    points
        The size in Tradewind's own style.
    """
    return float(points * matplotlib.rcParams["font.size"] / _FONT)


def font_of(name: Any) -> float:
    """Return a font size of `rcParams` in points, even if it is a word such as "large".

    Parameters
    ----------
    name
        Its key, such as "legend.fontsize".
    """
    return FontProperties(size=matplotlib.rcParams[name]).get_size()


def line(points: float) -> float:
    """Scale a line width with the user's `lines.linewidth`.

    Parameters
    ----------
    points
        The width in Tradewind's own style.
    """
    return float(points * matplotlib.rcParams["lines.linewidth"] / _LINE)


def marker(points: float) -> float:
    """Scale a marker's diameter with the user's `lines.markersize`.

    Parameters
    ----------
    points
        The diameter in Tradewind's own style.
    """
    return float(points * matplotlib.rcParams["lines.markersize"] / _MARKER)


def ink() -> Any:
    """Return the colour of black curves, which follows the text so as to show on a dark style."""
    return matplotlib.rcParams["text.color"] if changed("text.color") else BLACK


def width() -> float:
    """Return a figure's width in inches: the user's, or else ours, enlarged for a large font."""
    if changed("figure.figsize"):
        return float(matplotlib.rcParams["figure.figsize"][0])
    return WIDTH * max(max(font(_FONT), font_of("axes.labelsize")) / _LARGEST_FONT, 1)


def capacity(ax: Axes) -> float:
    """Return roughly how many characters fit across some axes, before the layout is computed.

    Parameters
    ----------
    ax
        The axes.
    """
    return ax.get_position().width * width() / font(0.058)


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
        ax.plot(years, series, color=colour, lw=line(0.5), alpha=0.5)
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
    crowded = len(names) * max(map(len, names)) > 0.76 * capacity(ax)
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
    ax.axhline(0, color=GREY, lw=line(0.5), zorder=0)


def legend(ax: Axes, columns: int = 1, room: float = 0.25, **options: Any) -> None:
    """Add a legend above the data. Call it after everything else is plotted.

    Parameters
    ----------
    ax
        The axes whose labelled artists it lists.
    columns
        The number of columns in the legend, if they fit.
    room
        The fraction by which the vertical axis is extended to make room.
    **options
        Passed to matplotlib's `legend`.
    """
    # The layout will widen the axes a little.
    across = 1.25 * ax.get_window_extent().width
    for fewer in range(columns, 0, -1):
        key = ax.legend(loc="upper left", ncols=fewer, borderaxespad=0.2, **options)
        if fewer == 1 or key.get_window_extent().width <= across:
            break
    key.set_in_layout(False)  # one that is still too wide would squeeze its panel to nothing
    entries = max(len(key.texts), 1)
    room *= ceil(entries / fewer) / ceil(entries / columns)
    room *= max(font_of("legend.fontsize") / 6.5 / max(width() / WIDTH, 1), 1)
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + room * (high - low))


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
