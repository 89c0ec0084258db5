"""Waiting out an outage of Prefect's API. Its own client gives up within a minute."""

import math
from collections.abc import Callable
from threading import Event
from typing import TypeVar

import httpx
import tenacity
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient

T = TypeVar("T")

_PAUSE_SECONDS = 5


def patiently(
    request: Callable[[], T], seconds: float = math.inf, stopping: Event | None = None
) -> T:
    """Repeat a request for as long as the API is down, and return its result.

    Parameters
    ----------
    request
        It must be safe to repeat, as the reply may be all that was lost.
    seconds
        How long to go on.
    stopping
        Ends the waiting, with the last error, once it is set.
    """
    stopping = stopping or Event()
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_outage),
        wait=tenacity.wait_fixed(_PAUSE_SECONDS),
        stop=tenacity.stop_after_delay(seconds) | tenacity.stop_when_event_set(stopping),
        sleep=tenacity.sleep_using_event(stopping),
        reraise=True,
    )(request)


def ask(
    request: Callable[[SyncPrefectClient], T],
    seconds: float = math.inf,
    stopping: Event | None = None,
) -> T:
    """Make a request `patiently`, with a new client each time.

    A client that has once connected backs off for a minute, in which nothing can stop it.

    Parameters
    ----------
    request
        Receives the client.
    seconds, stopping
        As for `patiently`.
    """

    def attempt() -> T:
        with get_client(sync_client=True) as client:
            return request(client)

    return patiently(attempt, seconds, stopping)


def _is_outage(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code in (408, 429)
    return isinstance(error, httpx.TransportError)
