"""The error that users see without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class TradewindError(Exception):
    """A mistake that the user can mend. The message names the subject, the cause and the remedy."""


def explain(error: Exception) -> str:
    """One line for any error. An unforeseen one keeps the name of its kind."""
    return str(error) if isinstance(error, TradewindError) else f"{type(error).__name__}: {error}"


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Name the file or dataset that an error is about."""
    try:
        yield
    except TradewindError as error:
        raise TradewindError(f"{subject}: {error}") from error
