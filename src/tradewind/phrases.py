"""Counts and lists in a sentence."""

from collections.abc import Sequence


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def some(names: Sequence[str], most: int) -> str:
    """The first `most`, and how many more there are."""
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more} more" * (more > 0)
