"""The trust card: the evidence for and against a result, one finding a row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    subject: str
    value: str
    meaning: str
    doubt: bool = False
    """Whether it speaks against the result."""


@dataclass(frozen=True)
class Card:
    quantity: str
    """What the headline's number is."""
    interval: str
    """What its limits are."""
    findings: list[Finding]
