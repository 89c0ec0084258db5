"""Building one figure: its panels, its warnings, and notes on the inputs that it lacks."""

import io
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine, PlaceHolderLayoutEngine
from matplotlib.legend_handler import HandlerLine2D
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from tradewind.plotting import style
from tradewind.plotting.formatting import typeset
from tradewind.store.metadata import SYNTHETIC, warnings

_MARGIN = 0.05  # around text and panels, in inches


class MissingInputError(Exception):
    """No part of a figure can be drawn. The message completes "This figure needs ..."."""


class FigureBuilder:
    """A figure under construction, with lettered panels, footnotes and the result's warnings.

    Parameters
    ----------
    result
        The result being drawn. The figure says if it is synthetic or from a stand-in emulator.
    layout
        A mosaic of panel letters, as for matplotlib's `subplot_mosaic`.
    height
        The height of the panels in inches. Warnings, footnotes and colour bars add to it.
    table
        Whether the height is that of rows of text. Any other figure of one panel takes the height
        of the user's `figure.figsize`.
    **grid
        Passed to `subplot_mosaic`, such as `width_ratios`.

    Attributes
    ----------
    caption
        The text below the figure in the report.
    lacks
        A sentence on each part that is not drawn.
    footnotes
        The notes at the foot of the figure, which include those of `omit`.
    personal
        Whether the figure is saved with the user's matplotlib settings.
    """

    def __init__(
        self,
        result: xr.Dataset,
        layout: str | Sequence,
        height: float,
        *,
        table: bool = False,
        **grid: Any,
    ) -> None:
        width = style.width()
        height = style.font(height) if table else height * max(width / style.WIDTH, 1)
        self.figure = Figure((width, height), layout="none")  # type: ignore[arg-type]
        self.axes: dict[str, Axes] = self.figure.subplot_mosaic(layout, **grid)  # type: ignore[arg-type]
        self.caption = ""
        self.lacks: list[str] = []
        self.footnotes: list[str] = []
        self.personal = False
        self._fixed_height = len(self.axes) == 1 and not table and style.changed("figure.figsize")
        self._keys: dict[str, tuple[dict[str, Any], list[str]]] = {}
        self._strip: list[Axes] = []
        self._strip_height = 0.0
        self._warnings, self._release_id = warnings(result), str(result.attrs.get("id", ""))

    def panel(self, letter: str, title: str) -> Axes:
        """Give a panel its title, and return its axes.

        Parameters
        ----------
        letter
            The panel's letter in the layout. It is shown in bold if there are several panels.
        title
            The text after the letter.
        """
        ax = self.axes[letter]
        if len(self.axes) == 1:
            font = FontProperties(size=style.font_of("axes.titlesize"))
            ax.set_title(self._wrapped([title], font, indent=5))
            return ax
        # The letter goes on the first line of a title of several.
        heading = ax.set_title(letter + "\n" * title.count("\n"), loc="left", fontweight="bold")
        look: dict[str, Any] = {"size": heading.get_fontsize(), "color": heading.get_color()}
        look |= {"weight": matplotlib.rcParams["axes.titleweight"], "va": "bottom"}
        ax.annotate(
            title, (1, 0), (style.font(4), 0), xycoords=heading, textcoords="offset points", **look
        )
        return ax

    def key(self, label: str, look: dict[str, Any], letter: str = "") -> None:
        """Add an entry to the legend below the panels, which stays when the notes are left out.

        Parameters
        ----------
        label
            What the symbol means. A label that is given again has one entry.
        look
            The properties of the `Line2D` that shows the symbol.
        letter
            The panel that uses it. Panels are named if the symbol has several meanings.
        """
        self._keys.setdefault(label, (look, []))[1].append(letter)

    def strip(self, count: int, height: float = 0.5) -> list[Axes]:
        """Add a row of thin axes below all panels, for colour bars or a legend.

        Parameters
        ----------
        count
            The number of axes, side by side.
        height
            The space to reserve for the row, in inches.
        """
        self._strip = [self.figure.add_axes((0, 0, 1, 1), in_layout=False) for _ in range(count)]
        labels = style.font_of("xtick.labelsize") + style.font_of("axes.labelsize")
        self._strip_height = height * max(labels / 14.5, 1)  # 14.5 points in our own style
        return self._strip

    def vacant(self, letter: str, title: str, need: str) -> None:
        """Fill a panel that cannot be drawn with a note of the input that it needs.

        Parameters
        ----------
        letter, title
            As for `panel`.
        need
            The words after "Needs". Put the names of settings in backticks.
        """
        ax = self.panel(letter, title)
        ax.set_axis_off()
        text = textwrap.fill(f"Needs {need}.".replace("`", ""), int(style.capacity(ax)) or 1)
        ax.text(0.5, 0.5, text, ha="center", va="center", alpha=0.7, in_layout=False)
        self.lacks.append(f"Panel {letter} needs {need}.")

    def omit(self, what: str, need: str) -> None:
        """Say in a footnote, and in the report, that part of the figure is not drawn.

        Parameters
        ----------
        what
            The curves or panels that are left out.
        need
            The words after "Needs". Put the names of settings in backticks.
        """
        self.lacks.append(line := f"Not drawn: {what}. Needs {need}.")
        self.explain(line)

    def explain(self, line: str) -> None:
        """Add a footnote, which unlike the caption is saved with the figure, unless notes are off.

        Parameters
        ----------
        line
            The text. It is typeset and wrapped to the figure's width.
        """
        self.footnotes.append(line.removeprefix(f"[{SYNTHETIC}] "))  # the top already says so

    def finish(self, *, notes: bool = True) -> None:
        """Add the warnings, legend and footnotes, and fix the layout so that saving need not.

        Parameters
        ----------
        notes
            Whether to draw the footnotes.
        """
        figure = self.figure
        for ax in self.axes.values():
            if ax.get_xlabel() == style.WINDOW_AXIS:
                ax.locator_params("x", integer=True, min_n_ticks=1)
        lines = [typeset(line).replace("`", "") for line in self.footnotes if notes]
        bold = FontProperties(
            weight="bold", size=max(style.font(7.5), style.font_of("axes.labelsize"))
        )
        small = FontProperties(size=style.font(6.5))
        text = self._wrapped(self._warnings, bold)
        banner = figure.text(0, 0, text, font=bold, ha="center", va="top", color="#b3261e")
        footer = figure.text(0, 0, self._wrapped(lines, small), font=small, va="bottom", alpha=0.75)
        # These lengths are in inches. Dividing by the height gives figure coordinates.
        top, below_legend = (
            _MARGIN + each.get_window_extent().height / figure.dpi * bool(each.get_text())
            for each in (banner, footer)
        )
        below_strip = below_legend + self._legend()
        foot = below_strip + self._strip_height
        height = figure.get_figheight() + top + foot
        if self._fixed_height:  # but long notes must not squeeze the panel out
            height = max(matplotlib.rcParams["figure.figsize"][1], top + foot + style.font(1))
        figure.set_figheight(height)
        banner.set_position((0.5, 1 - _MARGIN / height))
        footer.set_position((_MARGIN / figure.get_figwidth(), _MARGIN / height))
        for legend in figure.legends:
            legend.set_bbox_to_anchor((0.5, below_legend / height))
        share = min(0.5, 1 / max(len(self._strip), 1))
        for at, ax in enumerate(self._strip):
            left = (at + 0.5) / len(self._strip) - 0.42 * share
            ax.set_position((left, (foot - 0.12) / height, 0.84 * share, 0.09 / height))
        area = (0, foot / height, 1, 1 - (top + foot) / height)
        ConstrainedLayoutEngine(rect=area, h_pad=_MARGIN, w_pad=_MARGIN).execute(figure)
        if style.changed("figure.autolayout") or style.changed("figure.constrained_layout.use"):
            # Saving would otherwise install the user's engine, which knows nothing of our margins.
            figure.set_layout_engine(PlaceHolderLayoutEngine(True, False))

    def _legend(self) -> float:
        """Draw the entries of `key`, in a row if they fit, and return their height in inches."""
        if not self._keys:
            return 0
        font = FontProperties(size=matplotlib.rcParams["legend.fontsize"])
        looks, labels = [look for look, _ in self._keys.values()], []
        for label, (look, letters) in self._keys.items():
            where = f" ({', '.join(letters)})" * (looks.count(look) > 1)
            labels.append(self._wrapped([typeset(label) + where], font, indent=4))
        handles = [Line2D([], [], **look) for look in looks]
        across = sum(_inches(label, font) + 4 * font.get_size() / 72 for label in labels)
        columns = len(labels) if across < 0.96 * self.figure.get_figwidth() else 1
        place: dict[str, Any] = {"loc": "lower center", "ncols": columns, "borderaxespad": 0}
        # One dot of stippling would pass for a speck of dirt.
        dots = {each: HandlerLine2D(numpoints=3) for each in handles if each.get_marker() == "."}
        legend = self.figure.legend(handles, labels, handler_map=dots, markerscale=1.3, **place)
        return legend.get_window_extent().height / self.figure.dpi

    def _wrapped(self, lines: list[str], font: FontProperties, indent: int = 0) -> str:
        """Wrap lines to the figure, less `indent` ems. Matplotlib's `wrap` would parse formulas."""
        # Hinting makes the text of a PNG a little wider than it measures.
        room = 0.96 * self.figure.get_figwidth() - 2 * _MARGIN - indent * font.get_size() / 72
        wrapped = []
        for line in filter(None, lines):
            characters = max(int(len(line) * room / _inches(line, font)), 10)
            parts = textwrap.wrap(line, characters)
            while characters > 10 and any(_inches(part, font) > room for part in parts):
                parts = textwrap.wrap(line, characters := characters - 3)
            wrapped += parts
        return "\n".join(wrapped)

    def to_bytes(self, kind: str, dpi: int | None = None) -> bytes:
        """Return the figure as a file, with the release's id and the warnings in its metadata.

        Parameters
        ----------
        kind
            "png", "pdf" or "svg".
        dpi
            The resolution of a PNG, and of the rasterised parts of the other formats. By default
            that of the style.
        """
        about = {"Title": " ".join([self._release_id, *self._warnings]).strip()}
        with style.styled(personal=self.personal):
            self.figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi, metadata=about)
        return file.getvalue()


def _inches(text: str, font: FontProperties) -> float:
    line = text.replace("\n", " ")
    return float(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]) / 72


Drawing = Callable[[xr.Dataset], FigureBuilder]
"""A function that draws one figure of a result."""


def draw(
    drawing: Drawing, result: xr.Dataset, *, notes: bool = True, personal: bool = False
) -> FigureBuilder:
    """Draw and finish a figure in Tradewind's style.

    Parameters
    ----------
    drawing
        The function that builds the figure.
    result
        The dataset to pass to it.
    notes
        Whether to draw the footnotes. Warnings are always drawn.
    personal
        Whether the user's matplotlib settings win over the style.
    """
    with style.styled(personal=personal):
        builder = drawing(result)
        builder.personal = personal
        builder.finish(notes=notes)
    return builder
