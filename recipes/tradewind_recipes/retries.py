"""Which failures of the network to repeat, and how to word the rest."""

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


def policy() -> dict[str, Any]:
    """Tenacity's settings: repeat on passing faults, after as long as a Retry-After asks."""
    return {
        "retry": tenacity.retry_if_exception(_is_transient),
        "wait": _wait,
        "stop": tenacity.stop_after_attempt(ATTEMPTS),
        "reraise": True,
    }


def retrying(url: str, action: Callable[[], T]) -> T:
    """Repeat an action on passing faults of the network, and name `url` if it fails for good."""
    with fetching(url):
        return tenacity.Retrying(sleep=sleep, **policy())(action)


@contextmanager
def fetching(url: str) -> Iterator[None]:
    """Turn a failure of the network into a message that holds no secret."""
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
        raise TradewindError(f"{redact(url)} could not be fetched ({reason}). {remedy}") from None


def _cause(error: BaseException) -> BaseException:
    """fsspec reports every failure to describe a file as its absence."""
    return error.__cause__ or error if isinstance(error, FileNotFoundError) else error


def _status_and_delay(error: BaseException) -> tuple[int | None, float | None]:
    """The status in an error of aiohttp or requests, and the seconds that it asks to wait."""
    reply: Any = getattr(error, "response", error)
    status = getattr(reply, "status", None) or getattr(reply, "status_code", None)
    retry_after = (getattr(reply, "headers", None) or {}).get("Retry-After", "").strip()
    if retry_after.isdigit():
        return status, int(retry_after)
    until = timestamp(retry_after)
    return status, until and max(until - time.time(), 0)


def _is_transient(error: BaseException) -> bool:
    cause = _cause(error)
    status, retry_after = _status_and_delay(cause)
    if status:
        return (status in (408, 429) or status >= 500) and (retry_after or 0) <= _MAX_WAIT_SECONDS
    return isinstance(
        cause, aiohttp.ClientError | RequestException | TimeoutError | ConnectionError
    )


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    retry_after = _status_and_delay(_cause(error))[1] if error else None
    return 0.5 * 4 ** (state.attempt_number - 1) if retry_after is None else retry_after


def timestamp(date: str) -> float | None:
    parsed = parsedate_tz(date)
    return mktime_tz(parsed) if parsed else None


def is_not_found(error: FileNotFoundError) -> bool:
    """Whether the server said that there is no such file, and did not merely fail."""
    return _status_and_delay(cause := _cause(error))[0] == 404 or isinstance(
        cause, FileNotFoundError
    )
