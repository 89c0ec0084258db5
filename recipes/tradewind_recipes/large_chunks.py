"""Reading the large Blosc chunks of a cloud store through buffers that are used again.

Zarr allocates each chunk afresh three times over. For a chunk of 100 MB, obtaining that memory
takes longer than receiving and decompressing it.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import xarray as xr
import zarr
from xarray.backends import BackendArray
from xarray.core import indexing

from tradewind.climate.chunks import masked, take_fills

Fetch = Callable[[str, memoryview], int | None]
"""Writes the object of a key into a buffer. Returns its size, or None if it does not exist."""

SMALLEST_CHUNK = 16_000_000
"""In bytes. The allocator keeps smaller blocks of memory by itself."""
_BLOSC_HEADER = 16


def accelerate(raw: xr.Dataset, group: zarr.Group, fetch: Fetch) -> None:
    """Make the variables of a store that have large Blosc chunks use the fast reader.

    Parameters
    ----------
    raw
        The store, opened lazily and not yet decoded. It is changed in place.
    group
        The same store, for its metadata.
    fetch
        Downloads one of its chunks.
    """
    for name, variable in raw.variables.items():
        size = math.prod(variable.encoding["chunks"]) * variable.dtype.itemsize
        if size < SMALLEST_CHUNK or variable.ndim < 3 or group.metadata.zarr_format != 2:
            continue
        stored: Any = group[str(name)].metadata
        is_blosc = getattr(stored.compressor, "codec_id", None) == "blosc"
        is_native = stored.dtype.to_native_dtype() == np.dtype("float32")
        if is_blosc and is_native and not stored.filters and stored.order == "C":
            codes = take_fills(variable)
            array = _BloscArray(str(name), variable.copy(deep=False), stored, fetch, codes)
            variable.data = indexing.LazilyIndexedArray(array)


class _BloscArray(BackendArray):
    """The values of one variable. Any request but a box within one chunk is left to Zarr."""

    def __init__(
        self, name: str, library: xr.Variable, stored: Any, fetch: Fetch, codes: set[float]
    ) -> None:
        self._name, self._library, self._stored = name, library, stored
        self._fetch, self._codes = fetch, codes
        self.shape, self.dtype = library.shape, library.dtype
        self._spare: SimpleQueue[tuple[np.ndarray, np.ndarray]] = SimpleQueue()

    def __deepcopy__(self, memo: dict) -> "_BloscArray":
        return self  # its values never change

    def __getitem__(self, key: Any) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        numbers, inner = [], []
        for wanted, size, length in zip(key, self.shape, self._stored.chunks, strict=True):
            positions = np.atleast_1d(np.arange(size)[wanted])
            chunks = np.unique(positions // length)
            if chunks.size != 1 or (np.diff(positions) != 1).any():
                return masked(self._library[key].values, self._codes)
            first = int(positions[0] % length)
            numbers.append(int(chunks[0]))
            inner.append(first if np.isscalar(wanted) else slice(first, first + positions.size))
        packed, plain = buffers = self._buffers()
        name = f"{self._name}/{self._stored.encode_chunk_key(tuple(numbers))}"
        if (received := self._fetch(name, packed.data)) is None:
            plain[...] = self._stored.fill_value or 0
        else:
            # Blosc trusts its header, which states the sizes before and after compression.
            _, unpacked, _, stated = packed[:_BLOSC_HEADER].view("<u4")
            if received < _BLOSC_HEADER or (unpacked, stated) != (plain.nbytes, received):
                raise OSError(f"the chunk {name} is incomplete")
            self._stored.compressor.decode(packed[:received], plain)
        values = np.array(plain[tuple(inner)])
        self._spare.put(buffers)
        return masked(values, self._codes)

    def _buffers(self) -> tuple[np.ndarray, np.ndarray]:
        with suppress(Empty):
            return self._spare.get_nowait()
        plain = np.empty(self._stored.chunks, self.dtype)
        return np.empty(plain.nbytes + _BLOSC_HEADER, np.uint8), plain
