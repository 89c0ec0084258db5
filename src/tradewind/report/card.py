"""The trust card: the evidence for and against a result, one finding a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import xarray as xr

if TYPE_CHECKING:
    from tradewind.plotting.builder import Drawing


@dataclass(frozen=True)
class Finding:
    subject: str
    value: str
    meaning: str
    doubt: bool = False
    """Whether it speaks against the result."""


@dataclass(frozen=True)
class TrustCard:
    quantity: str
    """What the headline's number is."""
    interval: str
    """What its limits are."""
    findings: list[Finding]


class Reported(Protocol):
    """What a report needs of a study. `StudySpec` has these members, and documents them."""

    name: ClassVar[str]

    def trust_card(self, result: xr.Dataset) -> TrustCard: ...
    def figures(self) -> "Mapping[str, Drawing]": ...
    def explain_change(self, result: xr.Dataset) -> str | None: ...
