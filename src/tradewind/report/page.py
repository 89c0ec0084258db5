"""A release's report: one HTML page that needs no other file and no network."""

import json
import os
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import jinja2
import xarray as xr
from markupsafe import Markup, escape

from tradewind.errors import explain
from tradewind.plotting import formatting
from tradewind.progress import log
from tradewind.report import changes
from tradewind.report.card import Reported
from tradewind.store.metadata import SYNTHETIC
from tradewind.store.releases import Release

_DPI = 180


@dataclass(frozen=True)
class RenderedFigure:
    number: int
    title: str
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    """What is not drawn, and why."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By suffix. Empty if nothing is drawn."""


@dataclass(frozen=True)
class Credit:
    title: str
    licence: str
    citations: list[str]
    datasets: list[dict[str, Any]]


def render(
    study: Reported, result: xr.Dataset, release: Release, previous: Release | None
) -> bytes:
    """The page to publish. After any fault it is a short one, for a result outweighs its report.

    `TRADEWIND_FIGURES=off` leaves the figures out.
    """
    try:
        wanted = os.environ.get("TRADEWIND_FIGURES", "").lower() != "off"
        figures = render_figures(study, result, _DPI) if wanted else ()
        return compose(study, result, release, previous, figures)
    except Exception as error:
        note = f"The report could not be written ({explain(error)}). The result is whole."
        log.warning("%s: %s", study.name, note)
        short = Markup("<!doctype html><meta charset=utf-8><title>{}</title><p>{}<p>{}")
        return short.format(study.name, release.headline, note).encode()


def compose(
    study: Reported,
    result: xr.Dataset,
    release: Release,
    previous: Release | None,
    figures: Iterable[RenderedFigure],
) -> bytes:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"prose": _prose, "number": formatting.number, "base64": _base64}
    environment.filters["unlabelled"] = lambda headline: headline.removeprefix(f"[{SYNTHETIC}] ")
    page = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    # The first releases of format 1 hold the sentence in `lacks` alone, which is shown as it is.
    listed, sentence = (result.attrs.get(name) for name in ("lacks_list", "lacks"))
    return page.render(
        study=study.name,
        about=result.attrs,
        release=release,
        now=release.headlines()[-1],
        warnings=formatting.warnings(result),
        movement=previous and changes.movement(release, previous, study.explain_change(result)),
        reasons=previous and changes.reasons(release, previous),
        card=study.trust_card(result),
        lacks=json.loads(listed) if listed else list(filter(None, [sentence])),
        figures=list(figures),
        credits=credits(release),
    ).encode()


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


def credits(release: Release) -> list[Credit]:
    """One for each product and licence. Synthetic files in a provider's layout owe it nothing."""
    groups: dict[tuple[str, str], list[Any]] = defaultdict(list)
    datasets: dict[str, Any] = release.provenance.get("datasets", {})
    for dataset in datasets.values():
        if dataset["synthetic"]:
            groups["Synthetic data", "none needed"].append(dataset | {"citation": ""})
        else:
            terms = dataset["licence"] + "; no commercial use" * (not dataset["commercial_use"])
            groups[dataset["recipe"], terms].append(dataset)
    return [Credit(*key, _citations(group), group) for key, group in sorted(groups.items())]


def _citations(datasets: list[dict[str, Any]]) -> list[str]:
    """A run's citation begins with its own name, which the list of datasets gives instead."""
    citations = (d["citation"] for d in datasets if d["citation"])
    return sorted({c.split("; ", 1)[-1] if c.startswith("CMIP6 ") else c for c in citations})


def _prose(text: str) -> Markup:
    """Escaped text, with typeset units and numbers, and with `settings` as code."""
    text = re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", formatting.typeset(text))
    safe = escape(re.sub(r"(?<=\.\d\d) to (?=\S?\d)", "\N{NBSP}to\N{NBSP}", text))
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(safe)))


def _base64(data: bytes) -> Markup:
    return Markup(b64encode(data).decode())
