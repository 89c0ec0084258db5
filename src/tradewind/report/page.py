"""A release's report: one HTML page that needs no other file and no network."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable
from importlib.resources import files

import jinja2
import xarray as xr
from markupsafe import Markup, escape

from tradewind.errors import explain
from tradewind.plotting import formatting
from tradewind.plotting.labels import warnings
from tradewind.progress import log
from tradewind.report import changes
from tradewind.report.card import Reported
from tradewind.report.credits import credits
from tradewind.report.rendering import RenderedFigure, render_figures
from tradewind.store.metadata import SYNTHETIC
from tradewind.store.releases import Release

_DPI = 180


def render(
    study: Reported, result: xr.Dataset, release: Release, previous: Release | None
) -> bytes:
    """The page to publish. After any fault it is a short one, for a result outweighs its report.

    `TRADEWIND_FIGURES=off` leaves the figures out.
    """
    try:
        wanted = os.environ.get("TRADEWIND_FIGURES", "").lower() != "off"
        return compose(
            study, result, release, previous, render_figures(study, result, _DPI) if wanted else ()
        )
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
        warnings=warnings(result),
        movement=previous and changes.movement(release, previous, study.explain_change(result)),
        reasons=previous and changes.reasons(release, previous),
        card=study.trust_card(result),
        lacks=json.loads(listed) if listed else list(filter(None, [sentence])),
        figures=list(figures),
        credits=credits(release),
    ).encode()


def _prose(text: str) -> Markup:
    """Escaped text, with typeset units and numbers, and with `settings` as code."""
    text = re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", formatting.typeset(text))
    safe = escape(re.sub(r"(?<=\.\d\d) to (?=\S?\d)", "\N{NBSP}to\N{NBSP}", text))
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(safe)))


def _base64(data: bytes) -> Markup:
    return Markup(b64encode(data).decode())
