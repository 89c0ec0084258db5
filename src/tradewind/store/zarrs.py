"""Writing plain, consolidated Zarr that any xarray opens.

A store is laid out in memory, so that its many small objects take one round trip together.
"""

import os
from collections.abc import Mapping
from typing import Any, Final

import numpy as np
import xarray as xr
import zarr
from numcodecs import Blosc
from zarr.storage import MemoryStore

from tradewind.store.metadata import HISTORY, conform, describe_field
from tradewind.store.root import Root

# Format 2 has consolidated metadata and strings in its specification; format 3 has neither yet.
_FORMAT: Final = 2
_FLOAT32 = np.dtype("<f4")


def split(url: str) -> tuple[Root, str]:
    """The place that holds a store, and the store's name."""
    parent, name = os.path.split(url.rstrip("/"))
    return Root(parent), name


def encode(dataset: xr.Dataset) -> dict[str, bytes]:
    """The objects of a dataset's store, by their path within it."""
    return _bytes(_in_memory(dataset))


def frame(
    name: str,
    axes: xr.Dataset,
    chunks: Mapping[str, int],
    codec: Blosc,
    attrs: Mapping,
    global_attrs: Mapping,
    dtype: np.dtype = _FLOAT32,
) -> dict[str, bytes]:
    """The objects of a store with one field, without its chunks. `chunks` orders its axes.

    A field of integers has no fill value, or xarray would mask its zeros.
    """
    store = MemoryStore(held := _in_memory(axes))
    own = (name for name, axis in axes.coords.items() if set(axis.dims) <= set(chunks))
    extra = " ".join(str(axis) for axis in own if axis not in chunks)
    zarr.create_array(
        store,
        name=name,
        shape=tuple(axes.sizes[dim] for dim in chunks),
        chunks=tuple(chunks.values()),
        dtype=dtype,
        fill_value=np.nan if dtype.kind == "f" else None,
        compressors=codec,
        attributes={"_ARRAY_DIMENSIONS": list(chunks)} | ({"coordinates": extra} if extra else {}),
        zarr_format=_FORMAT,
    )
    _finish_field(store, name, attrs, global_attrs)
    return _bytes(held)


def _bytes(held: dict[str, Any]) -> dict[str, bytes]:
    return {name: buffer.to_bytes() for name, buffer in held.items()}


def _in_memory(dataset: xr.Dataset) -> dict[str, Any]:
    held: dict[str, Any] = {}
    store = MemoryStore(held)
    dataset = conform(dataset.drop_encoding())
    encoding: dict[Any, dict] = {name: {"_FillValue": None} for name in dataset.coords}
    if "time" in dataset.coords:
        whole_days = not (dataset.time.dt.floor("D") != dataset.time).any()
        unit = "days" if whole_days else "seconds"
        encoding["time"] |= {"units": f"{unit} since 1850-01-01", "dtype": "int64"}
    dates = {str(name): v for name, v in dataset.variables.items() if v.dtype.kind == "M"}
    distant = {name: v for name, v in dates.items() if _beyond_nanoseconds(v.values)}
    for name in dates.keys() - distant.keys():
        dataset[name].attrs["units_metadata"] = "leap_seconds: none"
    dataset.to_zarr(
        store,
        mode="w-",
        zarr_format=_FORMAT,
        consolidated=True,
        encoding=encoding,
        write_empty_chunks=True,
    )
    for name, variable in distant.items():
        _write_as_dates(store, name, variable)
    return held


def _beyond_nanoseconds(dates: np.ndarray) -> bool:
    years = dates[~np.isnat(dates)].astype("datetime64[Y]").astype(int) + 1970
    return bool(((years < 1678) | (years > 2261)).any())


def _write_as_dates(store: MemoryStore, name: str, variable: xr.Variable) -> None:
    """Use Zarr's own type for dates: xarray warns about CF times that nanoseconds cannot hold."""
    encoded = zarr.open_array(store, path=name, mode="r", zarr_format=_FORMAT).attrs
    zarr.create_array(
        store,
        name=name,
        data=variable.values.astype("datetime64[s]"),
        chunks=variable.shape,
        fill_value=None,
        attributes={k: v for k, v in encoded.items() if k not in ("units", "calendar")},
        zarr_format=_FORMAT,
        overwrite=True,
        config={"write_empty_chunks": True},
    )
    zarr.consolidate_metadata(store, zarr_format=_FORMAT)


def _finish_field(store: MemoryStore, name: str, attrs: Mapping, global_attrs: Mapping) -> None:
    """Attach the attributes and consolidate."""
    group = zarr.open_group(store, mode="r+", zarr_format=_FORMAT, use_consolidated=False)
    group[name].attrs.update(describe_field(name, attrs))
    group.attrs.put(HISTORY | dict(global_attrs))
    zarr.consolidate_metadata(store, zarr_format=_FORMAT)
