"""A release's report: one HTML page that needs no other file and no network."""

import json
import os
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import jinja2
import xarray as xr
from markupsafe import Markup, escape

from tradewind.errors import explain
from tradewind.plotting import formatting
from tradewind.progress import log
from tradewind.report import changes
from tradewind.report.card import Reported
from tradewind.report.citation import bibtex
from tradewind.store.metadata import SYNTHETIC, warnings
from tradewind.store.releases import Release

if TYPE_CHECKING:
    from tradewind.plotting.builder import Drawing

_DPI = 180


@dataclass(frozen=True)
class RenderedFigure:
    """A figure as files, or the reason why it could not be drawn."""

    number: int
    title: str
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    """What is not drawn, and why."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The content of each file, by suffix. It is empty if nothing was drawn."""


@dataclass(frozen=True)
class Credit:
    """One row of the table of sources: a product, its licence, and the datasets taken from it."""

    title: str
    licence: str
    citations: list[str]
    datasets: list[dict[str, Any]]


def render(
    study: Reported, result: xr.Dataset, release: Release, previous: Release | None
) -> bytes:
    """Return the HTML page to publish with a release.

    Any error gives a short fallback page instead, because a fault in the report must not stop the
    result from being published. `TRADEWIND_FIGURES=off` leaves the figures out.

    Parameters
    ----------
    study
        Provides the trust card and the figures.
    result
        The release's dataset.
    release
        The release's manifest.
    previous
        The manifest of the last earlier release that was not withdrawn, if there is one.
    """
    try:
        wanted = os.environ.get("TRADEWIND_FIGURES", "").lower() != "off"
        figures = render_figures(study, result, _DPI) if wanted else ()
        return compose(study, result, release, previous, figures)
    except Exception as error:
        note = f"The report could not be written ({explain(error)}). The result is intact."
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
    """Fill in the page's template, and return it as UTF-8. Unlike `render`, it lets errors pass.

    Parameters
    ----------
    study, result, release, previous
        As for `render`.
    figures
        The figures to embed. With none, the page says that figures were turned off.
    """
    # Early releases have no `lacks_list`. Their `lacks` is prose, so it is shown unsplit.
    listed, sentence = (result.attrs.get(name) for name in ("lacks_list", "lacks"))
    return fill(
        "page.html",
        result,
        study=study.name,
        release=release,
        now=release.history[-1],
        movement=previous and changes.movement(release, previous, study.explain_change(result)),
        reasons=previous and changes.reasons(release, previous),
        card=study.trust_card(result),
        lacks=json.loads(listed) if listed else list(filter(None, [sentence])),
        figures=list(figures),
        credits=credits(release),
        bibtex=bibtex(study.name, result.attrs["title"], release),
    )


def fill(template: str, result: xr.Dataset, **values: Any) -> bytes:
    """Fill in one of this package's templates, escaping all text, and return it as UTF-8.

    Parameters
    ----------
    template
        Its file name.
    result
        Its attributes are the template's `about`, and give its `warnings`.
    **values
        The template's other variables.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tradewind.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "number": formatting.number, "base64": _base64}
    environment.filters["unlabelled"] = lambda headline: headline.removeprefix(f"[{SYNTHETIC}] ")
    page = environment.get_template(template)
    return page.render(about=result.attrs, warnings=warnings(result), **values).encode()


def render_figures(
    study: Reported, result: xr.Dataset, dpi: int, *, notes: bool = True
) -> Iterator[RenderedFigure]:
    """Draw each figure of a study as PNG and PDF. One that fails becomes a note; the rest go on.

    Parameters
    ----------
    study
        Provides the functions that draw the figures.
    result
        The release's dataset.
    dpi
        The resolution of the PNG files.
    notes
        As for `render_drawings`.
    """
    return render_drawings(study.name, study.figures(), result, dpi, ("png", "pdf"), notes=notes)


def render_drawings(
    name: str,
    drawings: "Mapping[str, Drawing]",
    result: xr.Dataset,
    dpi: int,
    kinds: Iterable[str],
    *,
    notes: bool = True,
) -> Iterator[RenderedFigure]:
    """Draw and number some figures. One that fails becomes a note; the rest go on.

    Parameters
    ----------
    name
        The study or command, for the log.
    drawings
        The function that draws each figure, by title.
    result
        The dataset to draw.
    dpi
        The resolution of PNG files.
    kinds
        The formats, such as "png" and "pdf".
    notes
        Whether the footnotes are drawn. If not, they are added to the caption.
    """
    from tradewind.plotting.builder import MissingInputError, draw  # imports matplotlib

    for number, (title, drawing) in enumerate(drawings.items(), 1):
        try:
            builder = draw(drawing, result, notes=notes)
            files = {kind: builder.to_bytes(kind, dpi if kind == "png" else 300) for kind in kinds}
            moved = [] if notes else [n for n in builder.footnotes if n not in builder.lacks]
            caption = " ".join([builder.caption, *moved])
            yield RenderedFigure(number, title, caption, builder.lacks, files)
        except MissingInputError as need:
            yield RenderedFigure(number, title, notes=[f"This figure needs {need}."])
        except Exception as error:
            note = f"Figure {number} could not be drawn ({explain(error)}). The result is intact."
            log.warning("%s: %s", name, note)
            yield RenderedFigure(number, title, notes=[note])


def credits(release: Release) -> list[Credit]:
    """Group a release's datasets by product and licence.

    Synthetic files that imitate a provider's layout are not credited to that provider.

    Parameters
    ----------
    release
        The manifest whose provenance lists the datasets.
    """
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
    """Return the distinct citations, without CMIP6 runs' names, which are listed separately."""
    citations = (d["citation"] for d in datasets if d["citation"])
    return sorted({c.split("; ", 1)[-1] if c.startswith("CMIP6 ") else c for c in citations})


def _prose(text: str) -> Markup:
    """Escape text for HTML, typeset its units and numbers, and show `settings` as code."""
    text = re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", formatting.typeset(text))
    safe = escape(re.sub(r"(?<=\.\d\d) to (?=\S?\d)", "\N{NBSP}to\N{NBSP}", text))
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(safe)))


def _base64(data: bytes) -> Markup:
    return Markup(b64encode(data).decode())
