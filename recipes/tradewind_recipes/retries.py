"""Retrying transient network failures, and reporting the others without leaking secrets."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from time import sleep
from typing import Any, TypeVar

import aiohttp
import tenacity
from botocore.exceptions import BotoCoreError
from requests import RequestException

from tradewind.errors import TradewindError
from tradewind.redaction import conceal, redact

T = TypeVar("T")

ATTEMPTS = 4
_MAX_WAIT_SECONDS = 600


class RefusedError(TradewindError):
    """A server answered that it does not have, or will not give, what was asked for."""


def policy() -> dict[str, Any]:
    """Return tenacity's arguments for retrying transient failures and obeying `Retry-After`."""
    return {
        "retry": tenacity.retry_if_exception(is_transient),
        "wait": _wait,
        "stop": tenacity.stop_after_attempt(ATTEMPTS),
        "reraise": True,
    }


def retrying(url: str, action: Callable[[], T]) -> T:
    """Call a function, retry it after transient network failures, and return its result.

    Parameters
    ----------
    url
        The address to name in the error message.
    action
        The request. It must be safe to repeat.

    Raises
    ------
    TradewindError
        If the failure is permanent, or all attempts fail.
    """
    with fetching(url):
        return tenacity.Retrying(sleep=sleep, **policy())(action)


@contextmanager
def fetching(url: str) -> Iterator[None]:
    """Turn a network failure within this context into a `TradewindError` without secrets.

    Parameters
    ----------
    url
        The address to name in the message. Its login and query are removed.
    """
    try:
        yield
    except (OSError, aiohttp.ClientError, BotoCoreError) as error:
        cause = _cause(error)
        status, _ = _status_and_delay(cause)
        reason = f"HTTP {status}" if status else f"{type(cause).__name__}: {conceal(str(cause))}"
        remedy = "Check the address, or try again later."
        if status in (401, 403):
            remedy = "Check the login, and that the product's licence has been accepted."
        elif isinstance(cause, FileNotFoundError):
            reason = "not found"
        elif isinstance(cause, TimeoutError):
            reason = "timed out"
        elif isinstance(cause, aiohttp.ClientPayloadError):
            reason = "the download was truncated"
        refused = reason == "not found" or status in (400, 401, 403, 404, 405, 410, 413)
        kind = RefusedError if refused else TradewindError
        raise kind(f"{redact(url)} could not be fetched ({reason}). {remedy}") from None


def _cause(error: BaseException) -> BaseException:
    """Unwrap fsspec's FileNotFoundError, which it raises for any failure to describe a file."""
    return error.__cause__ or error if isinstance(error, FileNotFoundError) else error


def _status_and_delay(error: BaseException) -> tuple[int | None, float | None]:
    """Return the HTTP status and `Retry-After` seconds of an aiohttp or requests error."""
    reply: Any = getattr(error, "response", error)
    status = getattr(reply, "status", None) or getattr(reply, "status_code", None)
    retry_after = (getattr(reply, "headers", None) or {}).get("Retry-After", "").strip()
    if retry_after.isdigit():
        return status, int(retry_after)
    until = timestamp(retry_after)
    return status, until and max(until - time.time(), 0)


def is_transient(error: BaseException) -> bool:
    """Return whether a request failed in a way that may pass, unlike a refusal.

    Parameters
    ----------
    error
        What the request raised.
    """
    cause = _cause(error)
    status, retry_after = _status_and_delay(cause)
    if status:
        return (status in (408, 429) or status >= 500) and (retry_after or 0) <= _MAX_WAIT_SECONDS
    return isinstance(
        cause, aiohttp.ClientError | RequestException | TimeoutError | ConnectionError
    )


def _wait(state: tenacity.RetryCallState) -> float:
    """Return the seconds that the server asked for, or else back off: 0.5, 2, then 8."""
    error = state.outcome.exception() if state.outcome else None
    retry_after = _status_and_delay(_cause(error))[1] if error else None
    return 0.5 * 4 ** (state.attempt_number - 1) if retry_after is None else retry_after


def timestamp(date: str) -> float | None:
    """Convert a date to seconds since 1970, or to None if it cannot be parsed.

    Parameters
    ----------
    date
        The value of an HTTP header such as `Last-Modified`.
    """
    parsed = parsedate_tz(date)
    return mktime_tz(parsed) if parsed else None


def is_not_found(error: FileNotFoundError) -> bool:
    """Return whether the server said that a file does not exist, and did not merely fail.

    Parameters
    ----------
    error
        What fsspec raised when it was asked about the file.
    """
    return _status_and_delay(cause := _cause(error))[0] == 404 or isinstance(
        cause, FileNotFoundError
    )
