"""Asking servers about files and downloading them."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import tenacity
import xarray as xr
from fsspec import AbstractFileSystem
from zarr.core.buffer import Buffer
from zarr.storage import FsspecStore

from tradewind import urls
from tradewind.climate.files import is_zarr, open_lazily
from tradewind.errors import TradewindError
from tradewind.redaction import redact, strip_credentials, without_password
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind_recipes.retries import fetching, is_not_found, policy, retrying, timestamp

T = TypeVar("T")

SILENCE = 120.0
"""Seconds for which a server may send nothing."""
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
    return urls.filesystem(url, use_listings_cache=False, **(web_options() if is_web(url) else {}))


def in_parallel(request: Callable[[Any], T], items: Iterable[Any], threads: int = 4) -> list[T]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(request, items))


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
            if is_not_found(error):
                return False
            raise
        return True

    return retrying(url, ask)


def matching(patterns: Iterable[str]) -> list[File]:
    """The distinct files that paths, URLs and `*` patterns name."""
    found = (url for one in patterns for url in retrying(one, partial(urls.expand, [one])))
    return [File(url=url) for url in dict.fromkeys(found)]


def listing(folder: str, pattern: str) -> list[tuple[re.Match[str], File]]:
    """The files of a folder or an HTML index whose whole name matches, in order of name."""
    fs, path = filesystem(folder.rstrip("/") + "/")
    names = sorted({urls.file_name(p) for p in retrying(folder, lambda: fs.ls(path, detail=False))})
    matches = filter(None, (re.fullmatch(pattern, name) for name in names))
    if found := [(match, File(url=f"{folder.rstrip('/')}/{match[0]}")) for match in matches]:
        return found
    raise TradewindError(
        f"{redact(folder)} lists no file named like {pattern}. Check the address, or retry later."
    )


def fingerprint(file: File) -> str | None:
    """A hash of the provider's checksum, or of the address and what the server says of it.

    Size alone proves nothing, and neither does a date so fresh that a rewrite could share it. The
    address counts with its query, since nothing tells a new signature from a choice of other data.
    The file is then fetched again, and its values decide whether anything else runs.
    """
    if file.checksum:
        return digest(file.checksum)
    if isinstance(file, Versioned):
        return digest([strip_credentials(file.url), file.revision])
    if not is_zarr(file.url):
        entries = [describe(file.url)]
    elif is_web(file.url):
        return None
    else:
        fs, path = filesystem(file.url)
        entries = list(retrying(file.url, lambda: fs.find(path, detail=True)).values())
    validators = [_validators(entry) for entry in entries]
    return (
        digest([without_password(file.url), validators]) if validators and all(validators) else None
    )


def _validators(info: dict[str, Any]) -> list[str]:
    validators = [str(info[key]) for key in _VALIDATORS if info.get(key)]
    modified = timestamp(info.get("Last-Modified", ""))
    if modified and modified < time.time() - 2:
        validators.append(info["Last-Modified"])
    return validators and [*validators, str(info.get("size"))]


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


class _RetryingStore(FsspecStore):
    async def get(self, key: str, *args: Any, **kwargs: Any) -> Buffer | None:
        with fetching(self.path):
            return await tenacity.AsyncRetrying(**policy())(super().get, key, *args, **kwargs)


def open_web_zarr(url: str) -> xr.Dataset:
    """Open lazily, with times undecoded. HTTP lists no keys, so the store must be consolidated."""
    store: Any = _RetryingStore.from_url(url, web_options(), read_only=True)
    return open_lazily(store, engine="zarr", consolidated=True)
