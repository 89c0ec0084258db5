"""Counts and lists in a sentence."""

from collections.abc import Sequence


def count(amount: int, noun: str) -> str:
    """Return a number with its noun, as in "1 member" and "2 members".

    Parameters
    ----------
    amount
        The number.
    noun
        In the singular. Its plural must end in a plain s.
    """
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def some(names: Sequence[str], most: int) -> str:
    """Return a shortened list, as in "a, b and 3 more".

    Parameters
    ----------
    names
        All the items.
    most
        How many to name.
    """
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more} more" * (more > 0)
