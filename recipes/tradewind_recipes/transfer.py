"""Asking servers about files and downloading them, with time-outs and bounded retries."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from pathlib import Path
from time import sleep
from typing import Any, TypeVar

import aiohttp
import tenacity
from botocore.exceptions import BotoCoreError
from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from requests import RequestException

from tradewind.climate.files import is_zarr
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind.urls import expand, file_name, redact

T = TypeVar("T")

ATTEMPTS = 4
SILENCE = 120.0
"""Seconds for which a server may send nothing."""
_LONGEST_WAIT = 600
_VALIDATORS = ("ETag", "etag", "Content-MD5", "generation", "ctime", "created", "mtime")


class Versioned(File):
    """A file whose version the provider's index gives, so that its server need not be asked."""

    revision: str


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def web_options() -> dict[str, Any]:
    """The options of fsspec's HTTP file system."""
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=SILENCE, sock_read=SILENCE)
    return {"client_kwargs": {"timeout": timeout, "trust_env": True}}


def filesystem(url: str) -> tuple[AbstractFileSystem, str]:
    return url_to_fs(url, use_listings_cache=False, **(web_options() if is_web(url) else {}))


def policy() -> dict[str, Any]:
    """Tenacity's settings: repeat on passing faults, after as long as a Retry-After asks."""
    return {
        "retry": tenacity.retry_if_exception(_is_passing),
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
        status, _ = _reply(cause)
        reason = f"HTTP {status}" if status else f"{type(cause).__name__}: {redact(str(cause))}"
        remedy = "Check the address, or try later."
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


def _reply(error: BaseException) -> tuple[int | None, float | None]:
    """The status in an error of aiohttp or requests, and the seconds that it asks to wait."""
    reply: Any = getattr(error, "response", error)
    status = getattr(reply, "status", None) or getattr(reply, "status_code", None)
    asked = (getattr(reply, "headers", None) or {}).get("Retry-After", "").strip()
    if asked.isdigit():
        return status, int(asked)
    until = _timestamp(asked)
    return status, until and max(until - time.time(), 0)


def _is_passing(error: BaseException) -> bool:
    cause = _cause(error)
    status, asked = _reply(cause)
    if status:
        return (status in (408, 429) or status >= 500) and (asked or 0) <= _LONGEST_WAIT
    return isinstance(
        cause, aiohttp.ClientError | RequestException | TimeoutError | ConnectionError
    )


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = _reply(_cause(error))[1] if error else None
    return 0.5 * 4 ** (state.attempt_number - 1) if asked is None else asked


def _timestamp(date: str) -> float | None:
    parsed = parsedate_tz(date)
    return mktime_tz(parsed) if parsed else None


def describe(url: str) -> dict[str, Any]:
    """What the server says of a file, without sending it."""
    fs, path = filesystem(url)
    return retrying(url, lambda: fs.info(path))


def exists(url: str) -> bool:
    """False only if the server says that there is no such file. Other failures are errors."""
    fs, path = filesystem(url)

    def ask() -> bool:
        try:
            fs.info(path)
        except FileNotFoundError as error:
            if _reply(cause := _cause(error))[0] == 404 or isinstance(cause, FileNotFoundError):
                return False
            raise
        return True

    return retrying(url, ask)


def matching(patterns: Iterable[str]) -> list[File]:
    """The distinct files that paths, URLs and `*` patterns name."""
    found = (url for one in patterns for url in retrying(one, partial(expand, [one])))
    return [File(url=url) for url in dict.fromkeys(found)]


def listing(folder: str, pattern: str) -> list[tuple[re.Match[str], File]]:
    """The files of a folder or an HTML index whose whole name matches, in order of name."""
    fs, path = filesystem(folder.rstrip("/") + "/")
    names = sorted({file_name(p) for p in retrying(folder, lambda: fs.ls(path, detail=False))})
    matches = filter(None, (re.fullmatch(pattern, name) for name in names))
    if found := [(match, File(url=f"{folder.rstrip('/')}/{match[0]}")) for match in matches]:
        return found
    raise TradewindError(
        f"{redact(folder)} lists no file named like {pattern}. Check the address, or try later."
    )


def fingerprint(file: File) -> str | None:
    """A hash of the provider's checksum, or of the address and what the server says of it.

    Size alone proves nothing, and neither does a date so fresh that a rewrite could share it.
    """
    if file.checksum:
        return digest(file.checksum)
    if isinstance(file, Versioned):
        return digest([redact(file.url), file.revision])
    if not is_zarr(file.url):
        entries = [describe(file.url)]
    elif is_web(file.url):
        return None
    else:
        fs, path = filesystem(file.url)
        entries = list(retrying(file.url, lambda: fs.find(path, detail=True)).values())
    marks = [_marks(entry) for entry in entries]
    return digest([redact(file.url), marks]) if marks and all(marks) else None


def _marks(info: dict[str, Any]) -> list[str]:
    marks = [str(info[key]) for key in _VALIDATORS if info.get(key)]
    modified = _timestamp(info.get("Last-Modified", ""))
    if modified and modified < time.time() - 2:
        marks.append(info["Last-Modified"])
    return marks and [*marks, str(info.get("size"))]


def download_size(file: File) -> int | None:
    """The bytes that fetching a file moves: 0 for a local one, None if unknown."""
    if "://" not in file.url:
        return 0
    if file.size is not None or isinstance(file, Versioned) or is_zarr(file.url):
        return file.size
    return describe(file.url).get("size")


def download(file: File, target: Path, headers: Mapping[str, str] | None = None) -> None:
    """Fetch a whole file. `headers` are for HTTP alone."""
    fs, path = filesystem(file.url)
    extra = {"headers": dict(headers)} if headers else {}
    retrying(file.url, lambda: fs.get_file(path, str(target), **extra))
