"""Reading the deflated chunks of a NetCDF-4 variable on several threads, and ahead of need.

The NetCDF library inflates with zlib, on one thread, and unshuffles whole chunks. Here h5py only
says where each chunk lies, libdeflate inflates it, and only the wanted part is unshuffled.
"""

import math
import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from threading import Lock
from typing import Any

import deflate
import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

_SMALLEST_VARIABLE, _SMALLEST_CHUNK = 2_000_000, 32_000
"""In bytes. The library is as fast for anything smaller."""
_AHEAD, _LARGEST_SLAB = 64_000_000, 256_000_000
"""In bytes. A slab is what a request needs of all the chunks that share their time steps."""
_FILLS = {"_FillValue", "missing_value"}
_DEFLATE, _SHUFFLE = 1, 2
"""HDF5's numbers for these filters."""

_Window = tuple[tuple[int, int], ...]
"""The start and the stop along each axis."""


def accelerate(raw: xr.Dataset, path: str) -> None:
    """Make the large deflated variables of a file use the fast reader.

    Parameters
    ----------
    raw
        The file, opened lazily and not yet decoded. It is changed in place.
    path
        Its local path.
    """
    for name, variable in raw.variables.items():
        chunk = variable.encoding.get("chunksizes")
        if (
            chunk
            and variable.encoding.get("zlib")
            and variable.dtype.kind in "fiu"
            and name not in raw.dims
            and variable.nbytes >= _SMALLEST_VARIABLE
            and math.prod(chunk) * variable.dtype.itemsize >= _SMALLEST_CHUNK
        ):
            codes = take_fills(variable)
            array = _DeflatedArray(path, str(name), variable.copy(deep=False), chunk, codes)
            variable.data = indexing.LazilyIndexedArray(array)


def take_fills(variable: xr.Variable) -> set[float]:
    """Stop xarray from masking a variable of floats, and return the codes for `masked`.

    Masking each chunk while it is in the processor's cache is far cheaper.

    Parameters
    ----------
    variable
        One that is not yet decoded. Its fill values move to its encoding.
    """
    keys = _FILLS & variable.attrs.keys() if variable.dtype.kind == "f" else set()
    fills = {key: variable.attrs.pop(key) for key in keys}
    variable.encoding |= fills
    codes = (code for fill in fills.values() for code in np.ravel(fill).astype(float))
    return {code for code in codes if not np.isnan(code)}


def masked(values: np.ndarray, codes: set[float]) -> np.ndarray:
    """Replace fill values with NaN in place, and return the array.

    Parameters
    ----------
    values
        As they are stored.
    codes
        The result of `take_fills`.
    """
    for code in codes:
        np.copyto(values, np.nan, where=values == values.dtype.type(code))
    return values


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Return the pool of a process. A forked one must not use its parent's."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "inflate")


class _DeflatedArray(BackendArray):
    """The stored values of one variable. What it cannot read, it leaves to the library's array."""

    def __init__(
        self, path: str, name: str, library: xr.Variable, chunk: tuple[int, ...], codes: set
    ) -> None:
        self._codes = codes
        self._path, self._name, self._library, self._chunk = path, name, library, chunk
        self.shape, self.dtype = library.shape, library.dtype
        self._slabs: dict[_Window, tuple[np.ndarray, list[Future]]] = {}
        self._next: _Window | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple:
        return type(self), (self._path, self._name, self._library, self._chunk, self._codes)

    def __getitem__(self, key: Any) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    @cached_property
    def _layout(self) -> tuple[dict[tuple[int, ...], tuple[int, int]], bool, np.dtype] | None:
        """The offset and size of each chunk, whether they are shuffled, and their type."""
        import h5py  # only large deflated files need it

        places, irregular = {}, False

        def note(chunk: Any) -> None:
            nonlocal irregular
            places[chunk.chunk_offset] = chunk.byte_offset, chunk.size
            irregular |= bool(chunk.filter_mask)

        with h5py.File(self._path, "r", locking=False) as file:
            stored = file[self._name]
            properties = stored.id.get_create_plist()
            filters = [properties.get_filter(n)[0] for n in range(properties.get_nfilters())]
            stored.id.chunk_iter(note)
            chunks = math.prod(-(-n // c) for n, c in zip(self.shape, self._chunk, strict=True))
            irregular |= len(places) != chunks or stored.shape != self.shape
            if irregular or filters not in ([_DEFLATE], [_SHUFFLE, _DEFLATE]):
                return None
            return places, _SHUFFLE in filters, stored.dtype

    def _read(self, key: tuple) -> np.ndarray:
        wanted = [np.atleast_1d(np.arange(n)[k]) for n, k in zip(self.shape, key, strict=True)]
        # The slabs follow one another along the first axis that is not picked by one position.
        axis = next((i for i, k in enumerate(key) if not np.isscalar(k)), 0)
        if not all(w.size for w in wanted) or not self._layout:
            return masked(self._library[key].values, self._codes)
        window = tuple((int(w.min()), int(w.max()) + 1) for w in wanted)
        length = self._chunk[axis]
        across = math.prod(stop - start for i, (start, stop) in enumerate(window) if i != axis)
        if (slab_bytes := across * length * self.dtype.itemsize) > _LARGEST_SLAB:
            return masked(self._library[key].values, self._codes)

        def slab(number: int) -> _Window:
            along = (number * length, min((number + 1) * length, self.shape[axis]))
            return (*window[:axis], along, *window[axis + 1 :])

        numbers = np.unique(wanted[axis] // length).tolist()
        start, stop = window[axis]
        with self._lock:
            # Blocks that are asked for in order are read ahead, while the caller works on this one.
            in_order = wanted[axis].size == stop - start > 1 and (
                start == 0 or slab(numbers[0]) == self._next
            )
            last = -(-self.shape[axis] // length)
            most = min(_AHEAD // slab_bytes, 8 * len(numbers)) * in_order
            ahead = range(numbers[-1] + 1, min(numbers[-1] + 1 + most, last))
            started = self._slabs
            self._slabs = {
                s: started.get(s) or self._start(s) for s in map(slab, [*numbers, *ahead])
            }
            self._next = slab(stop // length)
            # A slab that this request uses up is forgotten.
            parts = [
                self._slabs.pop(s) if s[axis][1] <= stop else self._slabs[s]
                for s in map(slab, numbers)
            ]
        for _, tasks in parts:
            for task in tasks:
                task.result()
        values = np.concatenate([part for part, _ in parts], axis)
        for i, positions in enumerate(wanted):
            if i == axis:
                positions = (
                    np.searchsorted(numbers, positions // length) * length + positions % length
                )
            else:
                positions = positions - window[i][0]
            if not np.array_equal(positions, np.arange(values.shape[i])):
                values = values.take(positions, i)
        return values.reshape(
            [w.size for w, k in zip(wanted, key, strict=True) if not np.isscalar(k)]
        )

    def _start(self, window: _Window) -> tuple[np.ndarray, list[Future]]:
        values = np.empty([stop - start for start, stop in window], self.dtype)
        corners = product(
            *(
                range(start // size * size, stop, size)
                for (start, stop), size in zip(window, self._chunk, strict=True)
            )
        )
        pool = _threads(os.getpid())
        return values, [pool.submit(self._fill, values, window, corner) for corner in corners]

    def _fill(self, values: np.ndarray, window: _Window, corner: tuple[int, ...]) -> None:
        """Inflate the chunk that begins at `corner`, and copy its part of `window` to `values`."""
        assert self._layout
        places, shuffled, dtype = self._layout
        offset, size = places[corner]
        with Path(self._path).open("rb", buffering=0) as file:
            file.seek(offset)
            packed = file.read(size)
        try:
            plain = deflate.zlib_decompress(packed, math.prod(self._chunk) * dtype.itemsize)
        except deflate.DeflateError as error:
            raise OSError(f"a chunk of '{self._name}' does not inflate") from error
        inner, outer = [], []
        for (start, stop), first, length in zip(window, corner, self._chunk, strict=True):
            low, high = max(start, first), min(stop, first + length)
            inner.append(slice(low - first, high - first))
            outer.append(slice(low - start, high - start))
        part = values[tuple(outer)]
        if shuffled:  # the chunk holds the first byte of every value, then the second, and so on
            planes = np.frombuffer(plain, np.uint8).reshape(dtype.itemsize, *self._chunk)
            target = part[..., None].view(np.uint8)
            for byte, plane in enumerate(planes if dtype == part.dtype else planes[::-1]):
                target[..., byte] = plane[tuple(inner)]
        else:
            part[...] = np.frombuffer(plain, dtype).reshape(self._chunk)[tuple(inner)]
        masked(part, self._codes)
