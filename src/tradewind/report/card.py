"""What a study gives its report, chiefly the trust card: evidence for and against its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import xarray as xr

if TYPE_CHECKING:
    from tradewind.plotting.builder import Drawing


@dataclass(frozen=True)
class Finding:
    """One row of a trust card.

    Parameters
    ----------
    topic
        What was checked.
    value
        The outcome, as a formatted number or a few words.
    meaning
        A sentence on how to read it.
    doubt
        Whether it counts against the result, in which case the page highlights it.
    """

    topic: str
    value: str
    meaning: str
    doubt: bool = False


@dataclass(frozen=True)
class TrustCard:
    """The evidence for and against a result, with the labels of its headline.

    Parameters
    ----------
    quantity
        What the headline's number measures.
    interval
        What its lower and upper limits are, such as "90% interval".
    findings
        The rows, in order.
    """

    quantity: str
    interval: str
    findings: list[Finding]


class Reported(Protocol):
    """What a report needs from a study.

    `StudySpec` satisfies this protocol. Reports lie below the engine, so they cannot import it.
    """

    name: ClassVar[str]

    def trust_card(self, result: xr.Dataset) -> TrustCard:
        """Return the evidence for and against a result.

        Parameters
        ----------
        result
            The release that the page describes.
        """

    def figures(self) -> "Mapping[str, Drawing]":
        """Return the function that draws each figure, by title and in order."""

    def explain_change(self, result: xr.Dataset) -> str | None:
        """Return a sentence on why the headline moved, or None if that is not known.

        Parameters
        ----------
        result
            The newer of the two releases.
        """
