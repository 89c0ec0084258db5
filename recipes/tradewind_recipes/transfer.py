"""Asking servers about files and downloading them, with time-outs and bounded retries."""

import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import tenacity
from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs

from tradewind.climate.files import is_zarr
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind.urls import redact

T = TypeVar("T")

ATTEMPTS = 4
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=120)
_LONGEST_WAIT = 300
_VALIDATORS = ("ETag", "etag", "Content-MD5", "generation", "ctime", "created", "mtime")


def filesystem(url: str) -> tuple[AbstractFileSystem, str]:
    web = url.startswith(("http://", "https://"))
    options = {"client_kwargs": {"timeout": _TIMEOUT, "trust_env": True}} if web else {}
    return url_to_fs(url, use_listings_cache=False, **options)


def retrying(url: str, action: Callable[[], T]) -> T:
    """Repeat an action on passing faults of the network, as long as a 429's Retry-After asks."""
    try:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_passing),
            wait=_wait,
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            reraise=True,
        )(action)
    except (OSError, aiohttp.ClientError) as error:
        cause = _cause(error)
        status = getattr(cause, "status", None)
        reason = f"HTTP {status}" if status else f"{type(cause).__name__}: {redact(str(cause))}"
        raise TradewindError(
            f"{redact(url)} could not be fetched ({reason}). Check the address, or try later."
        ) from None


def _cause(error: BaseException) -> BaseException:
    """fsspec reports every failure to describe a file as its absence."""
    return error.__cause__ or error if isinstance(error, FileNotFoundError) else error


def _is_passing(error: BaseException) -> bool:
    cause = _cause(error)
    if isinstance(cause, aiohttp.ClientResponseError):
        return cause.status in (408, 429) or cause.status >= 500
    return isinstance(cause, aiohttp.ClientError | TimeoutError | ConnectionError)


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = (getattr(error and _cause(error), "headers", None) or {}).get("Retry-After", "")
    if not asked:
        return 0.5 * 4 ** (state.attempt_number - 1)
    seconds = int(asked) if asked.isdigit() else _timestamp(asked) - time.time()
    return min(max(seconds, 0), _LONGEST_WAIT)


def _timestamp(date: str) -> float:
    return parsedate_to_datetime(date).timestamp()


def fingerprint(file: File) -> str | None:
    """A hash of the provider's checksum, or of the address and what the server says of it.

    Size alone proves nothing, and neither does a date so fresh that a rewrite could share it.
    """
    if file.checksum:
        return digest(file.checksum)
    fs, path = filesystem(file.url)
    if not is_zarr(file.url):
        entries = [retrying(file.url, lambda: fs.info(path))]
    elif file.url.startswith("http"):
        return None
    else:
        entries = list(retrying(file.url, lambda: fs.find(path, detail=True)).values())
    marks = [_marks(entry) for entry in entries]
    return digest([redact(file.url), marks]) if marks and all(marks) else None


def _marks(info: dict[str, Any]) -> list[str]:
    marks = [str(info[key]) for key in _VALIDATORS if info.get(key)]
    if (date := info.get("Last-Modified")) and _timestamp(date) < time.time() - 2:
        marks.append(date)
    return marks and [*marks, str(info.get("size"))]


def download(file: File, target: Path) -> None:
    fs, path = filesystem(file.url)
    retrying(file.url, lambda: fs.get_file(path, str(target)))
