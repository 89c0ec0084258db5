"""One figure: its panels, its labels, and a line for each input that it lacks."""

import io
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from tradewind.plotting import style
from tradewind.plotting.formatting import typeset, warnings

WIDTH = 7.2
"""Inches: two columns of a journal."""
NEWER = "a release of this version of Tradewind; run the update again"
_LINE = 0.15


class MissingInputError(Exception):
    """Nothing of a figure can be drawn. The message names the input that it needs."""


class FigureBuilder:
    """The `layout` is a mosaic of panel letters."""

    def __init__(
        self, result: xr.Dataset, layout: str | Sequence, height: float, **grid: Any
    ) -> None:
        self.figure = Figure((WIDTH, height))
        self.axes: dict[str, Axes] = self.figure.subplot_mosaic(layout, **grid)  # type: ignore[arg-type]
        self.caption = ""
        self.lacks: list[str] = []
        """Sentences on what is not drawn."""
        self._footnotes: list[str] = []
        self._strip: list[Axes] = []
        self._strip_height = 0.0
        self._warnings, self._subject = warnings(result), str(result.attrs.get("id", ""))

    def panel(self, letter: str, title: str) -> Axes:
        ax = self.axes[letter]
        named = len(self.axes) > 1
        heading = ax.set_title(letter if named else title, fontweight="bold" if named else "normal")
        if named:
            ax.annotate(
                title, (1, 0), (4, 0), xycoords=heading, textcoords="offset points", va="bottom"
            )
        return ax

    def strip(self, count: int, height: float = 0.5) -> list[Axes]:
        """Thin axes side by side below all panels, for colour bars or a legend."""
        self._strip = [self.figure.add_axes((0, 0, 1, 1), in_layout=False) for _ in range(count)]
        self._strip_height = height
        return self._strip

    def vacant(self, letter: str, title: str, need: str) -> None:
        """Put the input that a panel needs in its place."""
        ax = self.panel(letter, title)
        ax.set_axis_off()
        text = textwrap.fill(f"Needs {need}.".replace("`", ""), int(125 * ax.get_position().width))
        ax.text(0.5, 0.5, text, ha="center", va="center", color="0.35", in_layout=False)
        self.lacks.append(f"Panel {letter} needs {need}.")

    def omit(self, what: str, need: str) -> None:
        """Name, at the foot, the input that some curves or panels need."""
        self.lacks.append(line := f"Not drawn: {what}. Needs {need}.")
        self.explain(line)

    def explain(self, line: str) -> None:
        """Add a line at the foot, which stays with the figure when it is saved."""
        self._footnotes += textwrap.wrap(typeset(line).replace("`", ""), 145)

    def finish(self) -> None:
        """Add the labels and fix the layout, so that each format is drawn only once."""
        figure = self.figure
        for ax in self.axes.values():
            if ax.get_xlabel() == style.WINDOW_AXIS:
                ax.locator_params("x", integer=True, min_n_ticks=1)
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
        about = {"Title": " ".join([self._subject, *self._warnings]).strip()}
        with style.styled():
            self.figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi, metadata=about)
        return file.getvalue()


Drawing = Callable[[xr.Dataset], FigureBuilder]
"""A function that draws one figure of a result."""


def draw(drawing: Drawing, result: xr.Dataset) -> FigureBuilder:
    with style.styled():
        sheet = drawing(result)
        sheet.finish()
    return sheet
