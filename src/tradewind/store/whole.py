"""Opening a published Zarr store in few round trips, with a lost chunk as an error."""

import asyncio
import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import xarray as xr
from zarr.abc.buffer import Buffer
from zarr.core.buffer import default_buffer_prototype
from zarr.storage import MemoryStore, WrapperStore

from tradewind.errors import TradewindError
from tradewind.store.root import Root

IN_SECONDS = xr.coders.CFDatetimeCoder(time_unit="s")
"""Decodes times so that any year fits."""
_SMALL = 20_000
"""Values. Up to this, fetching an array costs less than a round trip of its own later."""


def open_whole(
    root: Root, folder: str, lost: Callable[[], Exception] | None = None, **options: Any
) -> xr.Dataset:
    """What `xr.open_zarr` gives. Small arrays are fetched at once, the others when used.

    `lost` gives the error for an absent object, if the store is no release.
    """
    fetch = partial(_fetch, root, folder, lost)
    consolidated = fetch(".zmetadata")
    metadata = json.loads(consolidated)["metadata"]
    held = {name: json.dumps(metadata[name]).encode() for name in (".zgroup", ".zattrs")}
    small = [
        name.removesuffix(".zarray") + ".".join("0" * max(len(array["shape"]), 1))
        for name, array in metadata.items()
        if name.endswith(".zarray") and 0 < math.prod(array["shape"]) <= _SMALL
    ]
    chunks = zip(small, root.read_all(f"{folder}/{name}" for name in small), strict=True)
    held |= {name: data for name, data in chunks if data} | {".zmetadata": consolidated}
    store = _Whole(MemoryStore({k: _buffer(v) for k, v in held.items()}, read_only=True))
    store.fetch = fetch
    return xr.open_zarr(store, chunks=None, zarr_format=2, consolidated=True, **options)


class _Whole(WrapperStore):
    """Falls back on the root. Empty chunks are written too, so an absent one is lost."""

    fetch: Callable[[str], bytes]

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Buffer | None:
        held = await super().get(key, prototype, byte_range)
        if held is not None or not key[-1].isdigit():
            return held
        return _buffer(await asyncio.to_thread(self.fetch, key))


def _buffer(data: bytes) -> Buffer:
    return default_buffer_prototype().buffer.from_bytes(data)


def _fetch(root: Root, folder: str, lost: Callable[[], Exception] | None, name: str) -> bytes:
    if (data := root.read(f"{folder}/{name}")) is not None:
        return data
    if lost:
        raise lost()
    raise TradewindError(
        f"{root}/{folder} is damaged: it has lost {name}. "
        "Restore it from a backup, or run the update, which publishes the current result again."
    )
