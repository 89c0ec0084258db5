"""Writing a canonical field to Zarr, one chunk of time steps at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numcodecs import Blosc

from tradewind.store import zarrs
from tradewind.store.root import Root

_CODEC = Blosc("lz4", 3, Blosc.SHUFFLE)


@dataclass(frozen=True)
class FieldWriter:
    """Writes one field to the Zarr store in `folder`.

    Separate writers may fill separate chunks concurrently. The metadata are written last, by
    `finish`, so an incomplete store cannot be opened.
    """

    root: Root
    folder: str
    chunk: int
    """The number of time steps in a chunk."""

    def write(self, block: xr.DataArray, start: int) -> None:
        """Write one chunk, as float32. Writing it again is harmless.

        Parameters
        ----------
        block
            The chunk's steps, with `time` first. Only the last block may be shorter than `chunk`.
        start
            The position of its first step in the field: a multiple of `chunk`.
        """
        values = np.ascontiguousarray(block.values, "<f4")
        # Zarr stores every chunk at full size, including the last.
        if short := self.chunk - len(values):
            padding = [(0, short), *[(0, 0)] * (values.ndim - 1)]
            values = np.pad(values, padding, constant_values=np.nan)
        key = f"{start // self.chunk}{'.0' * (values.ndim - 1)}"
        self.root.put(f"{self.folder}/{block.name}/{key}", _CODEC.encode(values))

    def finish(
        self, sample: xr.DataArray, time: np.ndarray, attrs: Mapping, global_attrs: Mapping
    ) -> None:
        """Write the coordinates and the metadata, once all chunks are written.

        Parameters
        ----------
        sample
            Any block of the field, which gives its name and its other axes.
        time
            The complete time axis.
        attrs
            The field's attributes.
        global_attrs
            The store's attributes.
        """
        coords = {name: c.variable for name, c in sample.coords.items() if name != "time"}
        axes = xr.Dataset(coords={"time": ("time", time, sample.time.attrs), **coords})
        chunks = {str(dim): size for dim, size in sample.sizes.items()} | {"time": self.chunk}
        frame = zarrs.frame(str(sample.name), axes, chunks, _CODEC, attrs, global_attrs)
        self.root.put_all(self.folder, frame)
