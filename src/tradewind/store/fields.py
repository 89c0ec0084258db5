"""Storing a canonical field a chunk of time steps at a time."""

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
    """Separate writers may fill separate chunks at once. The store opens only once finished."""

    root: Root
    folder: str
    chunk: int
    """Time steps."""

    def write(self, block: xr.DataArray, start: int) -> None:
        """Store the chunk that begins at this step. Only the last may be short."""
        values = np.ascontiguousarray(block.values, "<f4")
        if short := self.chunk - len(values):
            padding = [(0, short), *[(0, 0)] * (values.ndim - 1)]
            values = np.pad(values, padding, constant_values=np.nan)
        key = f"{start // self.chunk}{'.0' * (values.ndim - 1)}"
        self.root.put(f"{self.folder}/{block.name}/{key}", _CODEC.encode(values))

    def finish(
        self, sample: xr.DataArray, time: np.ndarray, attrs: Mapping, global_attrs: Mapping
    ) -> None:
        """Describe a field like `sample`, with this time axis."""
        coords = {name: c.variable for name, c in sample.coords.items() if name != "time"}
        axes = xr.Dataset(coords={"time": ("time", time, sample.time.attrs), **coords})
        chunks = {str(dim): size for dim, size in sample.sizes.items()} | {"time": self.chunk}
        frame = zarrs.frame(str(sample.name), axes, chunks, _CODEC, attrs, global_attrs)
        self.root.put_all(self.folder, frame)
