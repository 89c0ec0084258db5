"""Drawing all of a release's figures, so that a fault in one costs that figure alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import xarray as xr

from tradewind.errors import explain
from tradewind.progress import log


@dataclass(frozen=True)
class Plate:
    number: int
    title: str
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    """What is not drawn, and why."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By suffix. Empty if nothing is drawn."""


def plates(study: str, result: xr.Dataset, dpi: int) -> Iterator[Plate]:
    from tradewind.report.catalogue import FIGURES
    from tradewind.report.sheet import Lacks, draw

    for number, (title, drawing) in enumerate(FIGURES[study].items(), 1):
        try:
            sheet = draw(drawing, result)
            files = {"png": sheet.to_bytes("png", dpi), "pdf": sheet.to_bytes("pdf")}
            yield Plate(number, title, sheet.caption, sheet.lacks, files)
        except Lacks as need:
            yield Plate(number, title, notes=[f"This figure needs {need}."])
        except Exception as error:
            note = f"Figure {number} could not be drawn ({explain(error)}). The result is whole."
            log.warning("%s: %s", study, note)
            yield Plate(number, title, notes=[note])
