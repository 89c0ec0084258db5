"""`results/index.html`: each study's headline and its history. It follows `latest.json`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from tradewind.store.metadata import SYNTHETIC
from tradewind.store.release_manifest import Headline

if TYPE_CHECKING:
    import jinja2

PATH = "results/index.html"


@dataclass(frozen=True)
class Section:
    """What the page says about one study."""

    name: str
    current: str | None
    """The number of its current release, or None if all were withdrawn."""
    history: list[Headline]
    """Oldest first. It is empty if the manifests cannot be read."""


def render(sections: Sequence[Section]) -> bytes | None:
    """Return the page as UTF-8, or None if nothing was published.

    Parameters
    ----------
    sections
        The studies that have a `latest.json`.
    """
    return _template().render(sections=sections, label=SYNTHETIC).encode() if sections else None


@cache
def _template() -> "jinja2.Template":
    import jinja2  # slow to import, and not needed to read a release

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tradewind.store", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"value": _value, "interval": _interval}
    return environment.get_template("index.html")


def _value(entry: Headline) -> str:
    if entry.value is None:
        return ""
    units = "" if entry.units in (None, "1") else f" {entry.units}"
    raised = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    units = re.sub(r"(?<=[A-Za-z])-?\d", lambda power: power[0].translate(raised), units)
    return _number(entry.value, entry) + units.replace(" ", "\N{NO-BREAK SPACE}")


def _interval(entry: Headline) -> str:
    if entry.lower is None:
        return ""
    upper = "or more" if entry.upper is None else f"to {_number(entry.upper, entry)}"
    return f"{_number(entry.lower, entry)} {upper}"


def _number(number: float, entry: Headline) -> str:
    """Round as the release's report does."""
    digits = 0 if abs(entry.value or 0) >= 10 else 2
    return f"{number:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
