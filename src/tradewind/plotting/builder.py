"""Building one figure: its panels, its warnings, and notes on the inputs that it lacks."""

import io
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from tradewind.plotting import style
from tradewind.plotting.formatting import typeset
from tradewind.store.metadata import warnings

WIDTH = 7.2
"""The width of every figure in inches, which is two columns of a journal."""
_LINE = 0.15  # the height of a line of text, in inches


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
    **grid
        Passed to `subplot_mosaic`, such as `width_ratios`.

    Attributes
    ----------
    caption
        The text below the figure in the report.
    lacks
        A sentence on each part that is not drawn.
    """

    def __init__(
        self, result: xr.Dataset, layout: str | Sequence, height: float, **grid: Any
    ) -> None:
        self.figure = Figure((WIDTH, height))
        self.axes: dict[str, Axes] = self.figure.subplot_mosaic(layout, **grid)  # type: ignore[arg-type]
        self.caption = ""
        self.lacks: list[str] = []
        self._footnotes: list[str] = []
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
        named = len(self.axes) > 1
        heading = ax.set_title(letter if named else title, fontweight="bold" if named else "normal")
        if named:
            ax.annotate(
                title, (1, 0), (4, 0), xycoords=heading, textcoords="offset points", va="bottom"
            )
        return ax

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
        self._strip_height = height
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
        text = textwrap.fill(f"Needs {need}.".replace("`", ""), int(125 * ax.get_position().width))
        ax.text(0.5, 0.5, text, ha="center", va="center", color="0.35", in_layout=False)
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
        """Add a footnote, which unlike the caption stays with the figure when it is saved.

        Parameters
        ----------
        line
            The text. It is typeset and wrapped to the figure's width.
        """
        self._footnotes += textwrap.wrap(typeset(line).replace("`", ""), 145)

    def finish(self) -> None:
        """Add the warnings and footnotes, and fix the layout so that saving need not compute it."""
        figure = self.figure
        for ax in self.axes.values():
            if ax.get_xlabel() == style.WINDOW_AXIS:
                ax.locator_params("x", integer=True, min_n_ticks=1)
        # These lengths are in inches. Dividing by the height gives figure coordinates.
        top, foot = _LINE * len(self._warnings) + 0.04, 0.8 * _LINE * len(self._footnotes)
        foot += self._strip_height
        figure.set_figheight(height := figure.get_figheight() + top + foot)
        text = "\n".join(self._warnings)
        figure.text(
            0.5, 1 - 0.03 / height, text, ha="center", va="top", color="#b3261e", weight="bold"
        )
        text = "\n".join(self._footnotes)
        figure.text(0.008, 0.03 / height, text, va="bottom", color="0.3", size=6.5)
        share = min(0.5, 1 / max(len(self._strip), 1))
        for at, ax in enumerate(self._strip):
            middle = (at + 0.5) / len(self._strip)
            ax.set_position(
                (middle - 0.42 * share, (foot - 0.12) / height, 0.84 * share, 0.09 / height)
            )
        area = (0, foot / height, 1, 1 - (top + foot) / height)
        ConstrainedLayoutEngine(rect=area, h_pad=0.05, w_pad=0.05).execute(figure)

    def to_bytes(self, kind: str, dpi: int = 300) -> bytes:
        """Return the figure as a file, with the release's id and the warnings in its metadata.

        Parameters
        ----------
        kind
            "png", "pdf" or "svg".
        dpi
            The resolution of a PNG, and of the rasterised parts of the other formats.
        """
        about = {"Title": " ".join([self._release_id, *self._warnings]).strip()}
        with style.styled():
            self.figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi, metadata=about)
        return file.getvalue()


Drawing = Callable[[xr.Dataset], FigureBuilder]
"""A function that draws one figure of a result."""


def draw(drawing: Drawing, result: xr.Dataset) -> FigureBuilder:
    """Draw and finish a figure in Tradewind's style.

    Parameters
    ----------
    drawing
        The function that builds the figure.
    result
        The dataset to pass to it.
    """
    with style.styled():
        builder = drawing(result)
        builder.finish()
    return builder
