"""Opening a Zarr store in few round trips, so that a lost or damaged chunk raises an error.

Plain Zarr reads a lost chunk as missing values, which would silently change a result.
"""

import asyncio
import json
import math
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from operator import truediv
from typing import Any, NoReturn

import xarray as xr
from numcodecs import get_codec
from zarr.abc.buffer import Buffer
from zarr.core.buffer import default_buffer_prototype
from zarr.storage import MemoryStore, WrapperStore

from tradewind.errors import TradewindError
from tradewind.store import checksums
from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.root import Root, concurrently, md5

IN_SECONDS = xr.coders.CFDatetimeCoder(time_unit="s")
"""Decodes times to a resolution of seconds, because nanoseconds cover only the years 1678-2261."""
_SMALL = 20_000
"""Up to this many values, fetching an array at once costs less than a later round trip."""


def open_strict(
    root: Root, folder: str, make_error: Callable[[], Exception] | None = None, **options: Any
) -> xr.Dataset:
    """Open a store like `xr.open_zarr`. Small arrays are fetched at once, and others on use.

    Parameters
    ----------
    root
        The folder or bucket that holds the store.
    folder
        The store, relative to the root. It must be consolidated and have every chunk written.
    make_error
        Returns the error to raise for a lost or damaged object. The default suits a release.
    **options
        Passed to `xr.open_zarr`.
    """
    chunks = _ChunkReader(root, folder, make_error)
    cached = {name: json.dumps(chunks.metadata[name]).encode() for name in (".zgroup", ".zattrs")}
    # Fetch the small arrays, such as coordinates, concurrently. xarray would ask for each in turn.
    small = [
        name.removesuffix(".zarray") + ".".join("0" * max(len(array["shape"]), 1))
        for name, array in chunks.metadata.items()
        if name.endswith(".zarray") and 0 < math.prod(array["shape"]) <= _SMALL
    ]
    read = zip(small, root.read_all(f"{folder}/{name}" for name in small), strict=True)
    # A damaged array is left out of the cache, so it raises an error only when it is used.
    cached |= {name: data for name, data in read if data and chunks.is_intact(name, data)}
    cached[CONSOLIDATED] = chunks.consolidated
    store = _StrictStore(MemoryStore({k: _buffer(v) for k, v in cached.items()}, read_only=True))
    store.chunks = chunks
    return xr.open_zarr(store, chunks=None, zarr_format=2, consolidated=True, **options)


def find_damage(root: Root, folder: str) -> str | None:
    """Say which object of a store is lost or changed, or return None if none is.

    A store without checksums is checked by decoding every chunk, which does not catch every changed
    bit.

    Parameters
    ----------
    root
        The folder or bucket that holds the store.
    folder
        The store, relative to the root.
    """
    try:
        chunks = _ChunkReader(root, folder, None)
    except TradewindError:
        return f"{CONSOLIDATED} is lost or changed"
    if chunks.md5s is not None:
        faults = checksums.differences(root, folder, chunks.md5s)
    else:  # a store without checksums is read in full
        names = [*chunks.metadata, *chunk_names(chunks.metadata)]
        read = zip(names, root.read_all(f"{folder}/{name}" for name in names), strict=True)
        faults = {
            name: "lost" if data is None else "changed"
            for name, data in read
            if data is None or not chunks.decodes(name, data)
        }
    return next((f"{name} is {fault}" for name, fault in faults.items() if fault != "added"), None)


def read_whole(root: Root, folder: str) -> dict[str, bytes]:
    """Read and verify a store's `.zmetadata` and every chunk, by their path within it.

    Parameters
    ----------
    root
        The folder or bucket that holds the store.
    folder
        The store, relative to the root.

    Raises
    ------
    TradewindError
        If one of them is lost or changed.
    """
    chunks = _ChunkReader(root, folder, None)
    names = list(chunk_names(chunks.metadata))
    objects = dict(zip(names, concurrently(chunks.fetch, names), strict=True))
    for name in names if chunks.md5s is None else ():
        if not chunks.decodes(name, objects[name]):
            chunks.fail(f"{name} is not as it was written")
    return objects | {CONSOLIDATED: chunks.consolidated}


def chunk_names(metadata: Mapping[str, Any]) -> Iterator[str]:
    """Yield the key of every chunk that a store should have.

    Parameters
    ----------
    metadata
        The entry of that name in its `.zmetadata`.
    """
    for path, array in metadata.items():
        if path.endswith(".zarray"):
            counts = map(math.ceil, map(truediv, array["shape"], array["chunks"]))
            for index in product(*map(range, counts)):
                yield path.removesuffix(".zarray") + (".".join(map(str, index)) or "0")


class _ChunkReader:
    """Reads the chunks of one store, and verifies each."""

    def __init__(self, root: Root, folder: str, make_error: Callable[[], Exception] | None) -> None:
        self._root, self._folder, self._make_error = root, folder, make_error
        self.consolidated = self._read(CONSOLIDATED)
        try:
            self.md5s = checksums.recorded(self.consolidated)
        except ValueError:
            self.fail(f"{CONSOLIDATED} is not as it was written")
        self.metadata = json.loads(self.consolidated)["metadata"]

    def fetch(self, name: str) -> bytes:
        if not self.is_intact(name, data := self._read(name)):
            self.fail(f"{name} is not as it was written")
        return data

    def is_intact(self, name: str, data: bytes) -> bool:
        if self.md5s is not None:
            return self.md5s.get(name) == md5(data)
        # Without checksums, Blosc's header still gives the length that a chunk should have.
        stated = int.from_bytes(data[12:16], "little")
        return self._codec(name).get("id") != "blosc" or 0 < stated == len(data)

    def decodes(self, name: str, data: bytes) -> bool:
        try:
            if name in self.metadata:
                return json.loads(data) is not None
            return (
                self.is_intact(name, data) and get_codec(self._codec(name)).decode(data) is not None
            )
        except (ValueError, RuntimeError):
            return False

    def _codec(self, name: str) -> dict[str, Any]:
        return self.metadata[f"{name.rpartition('/')[0]}/.zarray"]["compressor"] or {}

    def _read(self, name: str) -> bytes:
        if (data := self._root.read(f"{self._folder}/{name}")) is None:
            self.fail(f"it has lost {name}")
        return data

    def fail(self, cause: str) -> NoReturn:
        if self._make_error:
            raise self._make_error()
        raise TradewindError(
            f"{self._root}/{self._folder} is damaged: {cause}. "
            "Restore it from a backup, or run the update, which publishes the current result again."
        )


class _StrictStore(WrapperStore):
    """A cache in memory that fetches other chunks from the root.

    Empty chunks are written too, so an absent chunk has been lost.
    """

    chunks: _ChunkReader

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Buffer | None:
        cached = await super().get(key, prototype, byte_range)
        # Only chunk keys end in a digit. Zarr also probes for metadata that need not exist.
        if cached is not None or not key[-1].isdigit():
            return cached
        return _buffer(await asyncio.to_thread(self.chunks.fetch, key))


def _buffer(data: bytes) -> Buffer:
    return default_buffer_prototype().buffer.from_bytes(data)
