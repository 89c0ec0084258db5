"""Listing, inspecting and downloading files, with timeouts and retries."""

import asyncio
import re
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from fsspec import AbstractFileSystem

from tradewind import urls
from tradewind.climate.files import is_zarr
from tradewind.errors import TradewindError
from tradewind.redaction import redact, strip_credentials, without_password
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind_recipes import mirrors
from tradewind_recipes.retries import (
    is_not_found,
    retrying,
    timestamp,
)

T = TypeVar("T")

SILENCE = 120.0
"""The timeout in seconds for a server that sends nothing."""
_VALIDATORS = ("ETag", "etag", "Content-MD5", "generation", "ctime", "created", "mtime")


class Versioned(File):
    """A file whose version the provider's index gives, so that its server need not be asked."""

    revision: str


def is_web(url: str) -> bool:
    """Return whether an address uses HTTP or HTTPS.

    Parameters
    ----------
    url
        A path or URL.
    """
    return url.startswith(("http://", "https://"))


def web_options(silence: float | None = None, trust_env: bool = True) -> dict[str, Any]:
    """Return options for fsspec's HTTP file system.

    Parameters
    ----------
    silence
        A timeout in seconds for a server that sends nothing, if shorter than `SILENCE`.
    trust_env
        Whether to use the environment's proxies and `.netrc`.
    """
    seconds = min(silence or SILENCE, SILENCE)
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=seconds, sock_read=seconds)
    return {"client_kwargs": {"timeout": timeout, "trust_env": trust_env}}


def filesystem(
    url: str, options: Mapping[str, Any] | None = None
) -> tuple[AbstractFileSystem, str]:
    """Return an fsspec file system that does not cache listings, and the path within it.

    Parameters
    ----------
    url
        A path or URL.
    options
        Further options for the file system, such as a login.
    """
    defaults = {"use_listings_cache": False, **(web_options() if is_web(url) else {})}
    return urls.filesystem(url, **{**defaults, **(options or {})})


def in_parallel(request: Callable[[Any], T], items: Iterable[Any], threads: int = 4) -> list[T]:
    """Call a function on each item in threads, and return the results in order.

    Parameters
    ----------
    request
        The function. If several calls fail, the error of the earliest item is raised.
    items
        The argument of each call.
    threads
        The maximum number of calls at once.
    """
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(request, items))


def describe(url: str, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return fsspec's `info` on a file, such as its size and ETag, without downloading it.

    Parameters
    ----------
    url
        A path or URL.
    options
        Further options for its file system.
    """
    fs, path = filesystem(url, options)
    return retrying(url, lambda: fs.info(path))


def reach(file: File) -> None:
    """Raise `TradewindError` unless a server confirms that it has a file.

    Parameters
    ----------
    file
        The file, or one of its `mirrors.copies`.
    """

    def request(silence: float | None) -> None:
        fs, path = filesystem(file.url, web_options(silence) if is_web(file.url) else None)
        fs.info(path)

    mirrors.attempt(file, request)


def sends_ranges(url: str) -> bool:
    """Return whether a web server says that it can send parts of a file.

    Parameters
    ----------
    url
        The file's URL.
    """

    async def ask() -> bool:
        async with (
            aiohttp.ClientSession(**web_options()["client_kwargs"]) as session,
            session.head(url, allow_redirects=True) as reply,
        ):
            return reply.headers.get("Accept-Ranges") == "bytes"

    return retrying(url, lambda: asyncio.run(ask()))


def exists(url: str) -> bool:
    """Return whether a file exists. It is False only if the server says so.

    Parameters
    ----------
    url
        A path or URL.

    Raises
    ------
    TradewindError
        If the server fails in any other way.
    """
    fs, path = filesystem(url)

    def ask() -> bool:
        try:
            fs.info(path)
        except FileNotFoundError as error:
            if is_not_found(error):
                return False
            raise
        return True

    return retrying(url, ask)


def matching(patterns: Iterable[str]) -> list[File]:
    """List the distinct files that some patterns match.

    Parameters
    ----------
    patterns
        Paths, URLs or `*` patterns. Each must match something.
    """
    found = (url for one in patterns for url in retrying(one, partial(urls.expand, [one])))
    return [File(url=url) for url in dict.fromkeys(found)]


def listing(folder: str, pattern: str) -> list[tuple[re.Match[str], File]]:
    """List the files in a folder whose names match a pattern.

    Parameters
    ----------
    folder
        The path or URL of a folder, or of an HTML index.
    pattern
        A regular expression that the entire file name must match.

    Returns
    -------
    list of (re.Match, File)
        The match and the file for each name, sorted by name.

    Raises
    ------
    TradewindError
        If no name matches, as when the server sends an error page.
    """
    fs, path = filesystem(folder.rstrip("/") + "/")
    names = sorted({urls.file_name(p) for p in retrying(folder, lambda: fs.ls(path, detail=False))})
    matches = filter(None, (re.fullmatch(pattern, name) for name in names))
    if found := [(match, File(url=f"{folder.rstrip('/')}/{match[0]}")) for match in matches]:
        return found
    raise TradewindError(
        f"{redact(folder)} lists no file named like {pattern}. Check the address, or retry later."
    )


def fingerprint(file: File) -> str | None:
    """Hash the provider's checksum, or else the address and the file's revision, ETag or date.

    The size alone is not enough, and neither is a date so recent that a rewrite could share it. The
    query is part of the address, because a new signature cannot be told from a choice of other
    data. A changed query therefore fetches the file again, and its values decide whether anything
    else runs.

    Parameters
    ----------
    file
        A file or Zarr store.

    Returns
    -------
    str or None
        The hash, or None if the server gives nothing reliable.
    """
    if file.checksum:
        return digest(file.checksum)
    if isinstance(file, Versioned):
        return digest([strip_credentials(file.url), file.revision])
    if not is_zarr(file.url):
        entries = [describe(file.url, file.storage_options)]
    # HTTP cannot list a store's chunks, so nothing shows that they are unchanged.
    elif is_web(file.url):
        return None
    else:
        fs, path = filesystem(file.url, file.storage_options)
        entries = list(retrying(file.url, lambda: fs.find(path, detail=True)).values())
    validators = [_validators(entry) for entry in entries]
    return (
        digest([without_password(file.url), validators]) if validators and all(validators) else None
    )


def _validators(info: dict[str, Any]) -> list[str]:
    validators = [str(info[key]) for key in _VALIDATORS if info.get(key)]
    modified = timestamp(info.get("Last-Modified", ""))
    # HTTP dates have a resolution of one second, so a file this new could change unnoticed.
    if modified and modified < time.time() - 2:
        validators.append(info["Last-Modified"])
    return validators and [*validators, str(info.get("size"))]


def download_size(file: File) -> int | None:
    """Return the bytes that fetching a file transfers: 0 if it is local, None if unknown.

    Parameters
    ----------
    file
        The file. Its server is asked only if the provider's index did not describe it.
    """
    if "://" not in file.url:
        return 0
    if file.size is not None or isinstance(file, Versioned) or is_zarr(file.url):
        return file.size
    return describe(file.url, file.storage_options).get("size")


def download(file: File, target: Path, headers: Mapping[str, str] | None = None) -> None:
    """Download a complete file, retrying after transient failures.

    Parameters
    ----------
    file
        The file to fetch, or one of its `mirrors.copies`.
    target
        The local path to write.
    headers
        Extra request headers, for HTTP only.
    """
    extra: dict[str, Any] = {"headers": dict(headers)} if headers else {}
    # Trusting the environment would add any login in `.netrc`, even its `default` one, and aiohttp
    # refuses two. The proxy must then be named.
    has_login = "authorization" in map(str.lower, headers or ())
    if has_login and not proxy_bypass((place := urlsplit(file.url)).hostname or ""):
        extra["proxy"] = getproxies().get(place.scheme)

    def request(silence: float | None) -> None:
        web = web_options(silence, trust_env=not has_login) if is_web(file.url) else {}
        fs, path = filesystem(file.url, web | dict(file.storage_options or {}))
        fs.get_file(path, str(target), **extra)

    mirrors.attempt(file, request)
