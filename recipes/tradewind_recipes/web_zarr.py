"""Opening a Zarr store over HTTP, with retries, and without fetching its coordinates twice."""

import re
from collections.abc import Hashable
from http import HTTPStatus
from threading import Lock
from typing import Any

import tenacity
import xarray as xr
import zarr
from zarr.core.buffer import Buffer
from zarr.core.sync import sync
from zarr.storage import FsspecStore

from tradewind.climate.files import open_lazily
from tradewind_recipes import large_chunks
from tradewind_recipes.retries import fetching, policy
from tradewind_recipes.transfer import in_parallel, web_options

_MAP_CHUNK = re.compile(r"/\d+([./]\d+){2,}$")
"""The key of a chunk with three axes or more, which is no coordinate's."""
_MOST_HEADERS, _HEADER_BYTES = 5000, 64_000_000
_HEADERS: dict[tuple, Any] = {}
"""The metadata and coordinates of Zarr stores, by store, visit and key, oldest first."""
_HEADERS_LOCK = Lock()
_COORDINATES = "its coordinates"
"""The key that marks them as fetched."""


class _WebStore(FsspecStore):
    """A Zarr store whose reads have the same retries and error messages as a download."""

    visit: str

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Buffer | None:
        entry = self.path.rstrip("/"), self.visit, key
        keep = byte_range is None and not _MAP_CHUNK.search(key)
        if keep and (found := _HEADERS.get(entry, False)) is not False:
            return found
        with fetching(self.path):
            found = await tenacity.AsyncRetrying(**policy())(
                super().get, key, prototype, byte_range
            )
        if keep:
            _remember(entry, found)
        return found

    async def get_into(self, key: str, buffer: memoryview) -> int | None:
        """Fetch an object into a buffer, and return its size, or None if it does not exist."""

        async def request() -> int | None:
            url = self.fs.encode_url(f"{self.path.rstrip('/')}/{key}")
            async with (await self.fs.set_session()).get(url) as reply:
                if reply.status == HTTPStatus.NOT_FOUND:
                    return None
                reply.raise_for_status()
                size = 0
                async for piece, _ in reply.content.iter_chunks():
                    buffer[size : size + len(piece)] = piece
                    size += len(piece)
                return size

        with fetching(self.path):
            return await tenacity.AsyncRetrying(**policy())(request)


def _remember(entry: tuple, found: Buffer | None) -> None:
    with _HEADERS_LOCK:
        _HEADERS[entry] = found
        while len(_HEADERS) > _MOST_HEADERS or sum(map(_size, _HEADERS.values())) > _HEADER_BYTES:
            del _HEADERS[next(iter(_HEADERS))]


def _size(found: Buffer | None) -> int:
    return 0 if found is None else len(found)


def _coordinates(raw: xr.Dataset) -> list[Hashable]:
    """Name the axes, the time bounds and any 2-D latitude and longitude, if they are small."""
    bounds = raw["time"].attrs.get("bounds") if "time" in raw.variables else None
    return [
        name
        for name, variable in raw.variables.items()
        if variable.ndim <= 2
        and variable.nbytes < _HEADER_BYTES / 8
        and (name in (*raw.dims, bounds) or name in ("lat", "lon", "latitude", "longitude"))
    ]


def forget(url: str) -> None:
    """Make the next `open_web_zarr` of a store fetch its metadata and coordinates again.

    Parameters
    ----------
    url
        The store's URL.
    """
    with _HEADERS_LOCK:
        for entry in [entry for entry in _HEADERS if entry[0] == url.rstrip("/")]:
            del _HEADERS[entry]


def open_web_zarr(url: str, visit: str) -> xr.Dataset:
    """Open a Zarr store over HTTP, lazily and with undecoded times.

    Parameters
    ----------
    url
        The store's URL. Its metadata must be consolidated, because HTTP cannot list keys.
    visit
        Any label. Calls of one process with the same label fetch metadata and coordinates once.
    """
    store: Any = _WebStore.from_url(url, web_options(), read_only=True)
    store.visit = visit

    def prepare(raw: xr.Dataset) -> None:
        if (url.rstrip("/"), visit, _COORDINATES) not in _HEADERS:
            # The reader asks for them one by one, and would wait for each in turn.
            in_parallel(lambda name: raw.variables[name].values, _coordinates(raw), 8)
            _remember((url.rstrip("/"), visit, _COORDINATES), None)
        group = zarr.open_consolidated(store, mode="r")
        large_chunks.accelerate(raw, group, lambda key, buffer: sync(store.get_into(key, buffer)))

    return open_lazily(store, prepare, engine="zarr", consolidated=True)
