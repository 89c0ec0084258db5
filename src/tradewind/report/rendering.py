"""Drawing all of a release's figures, so that a fault in one costs that figure alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import xarray as xr

from tradewind.errors import explain
from tradewind.progress import log
from tradewind.report.card import Reported


@dataclass(frozen=True)
class RenderedFigure:
    number: int
    title: str
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    """What is not drawn, and why."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By suffix. Empty if nothing is drawn."""


def render_figures(study: Reported, result: xr.Dataset, dpi: int) -> Iterator[RenderedFigure]:
    from tradewind.plotting.builder import MissingInputError, draw

    for number, (title, drawing) in enumerate(study.figures().items(), 1):
        try:
            sheet = draw(drawing, result)
            files = {"png": sheet.to_bytes("png", dpi), "pdf": sheet.to_bytes("pdf")}
            yield RenderedFigure(number, title, sheet.caption, sheet.lacks, files)
        except MissingInputError as need:
            yield RenderedFigure(number, title, notes=[f"This figure needs {need}."])
        except Exception as error:
            note = f"Figure {number} could not be drawn ({explain(error)}). The result is whole."
            log.warning("%s: %s", study.name, note)
            yield RenderedFigure(number, title, notes=[note])
