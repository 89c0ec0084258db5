"""Encoding plain, consolidated Zarr that any xarray opens.

A store is built in memory, so that its many small objects can be uploaded concurrently.
"""

import json
import os
from collections.abc import Mapping
from typing import Any, Final

import numpy as np
import xarray as xr
import zarr
from numcodecs import Blosc
from zarr.buffer import cpu
from zarr.storage import MemoryStore

from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.metadata import HISTORY, conform, describe_field
from tradewind.store.root import Root

# Format 2 has consolidated metadata and strings in its specification; format 3 has neither yet.
_FORMAT: Final = 2
_FLOAT32 = np.dtype("<f4")


def split(url: str) -> tuple[Root, str]:
    """Return the folder that holds a store, as a `Root`, and the store's name in it.

    Parameters
    ----------
    url
        The store's path or URL.
    """
    parent, name = os.path.split(url.rstrip("/"))
    return Root(parent), name


def encode(dataset: xr.Dataset) -> dict[str, bytes]:
    """Return the objects of a dataset's Zarr store, by their path within it.

    Parameters
    ----------
    dataset
        Its own encoding is ignored, and it is made to follow CF by `conform`.
    """
    return _bytes(_in_memory(dataset))


def decode(objects: Mapping[str, bytes]) -> xr.Dataset:
    """Open a consolidated store that is in memory.

    Parameters
    ----------
    objects
        Its `.zmetadata` and its chunks, by their path within it.
    """
    group = {".zgroup": b'{"zarr_format": 2}', **objects}
    store = MemoryStore({name: cpu.Buffer.from_bytes(data) for name, data in group.items()})
    metadata = json.loads(objects[CONSOLIDATED])["metadata"]
    result = xr.open_zarr(store, chunks=None, zarr_format=_FORMAT, consolidated=True)
    return result.assign_attrs(metadata[".zattrs"])


def frame(
    name: str,
    axes: xr.Dataset,
    chunks: Mapping[str, int],
    codec: Blosc,
    attrs: Mapping,
    global_attrs: Mapping,
    dtype: np.dtype = _FLOAT32,
) -> dict[str, bytes]:
    """Return the objects of a store with one field, except the field's chunks.

    Parameters
    ----------
    name
        The field's name.
    axes
        The coordinates, and any other variables, which are encoded in full.
    chunks
        The chunk length along each of the field's dimensions, in the field's order.
    codec
        The compressor that the caller uses for the chunks.
    attrs
        The field's attributes.
    global_attrs
        The store's attributes.
    dtype
        The field's type. Integers get no fill value, or xarray would mask their zeros.
    """
    store = MemoryStore(objects := _in_memory(axes))
    own = (name for name, axis in axes.coords.items() if set(axis.dims) <= set(chunks))
    # CF lists the coordinates that are not dimensions in an attribute of the variable.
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
    group = zarr.open_group(store, mode="r+", zarr_format=_FORMAT, use_consolidated=False)
    group[name].attrs.update(describe_field(name, attrs))
    group.attrs.put(HISTORY | dict(global_attrs))
    zarr.consolidate_metadata(store, zarr_format=_FORMAT)
    return _bytes(objects)


def _bytes(objects: dict[str, Any]) -> dict[str, bytes]:
    return {name: buffer.to_bytes() for name, buffer in objects.items()}


def _in_memory(dataset: xr.Dataset) -> dict[str, Any]:
    objects: dict[str, Any] = {}
    store = MemoryStore(objects)
    dataset = conform(dataset.drop_encoding())
    encoding: dict[Any, dict] = {name: {"_FillValue": None} for name in dataset.coords}
    if "time" in dataset.coords:
        at_midnight = not (dataset.time.dt.floor("D") != dataset.time).any()
        unit = "days" if at_midnight else "seconds"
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
        # With every chunk written, a reader can tell a lost chunk from missing data.
        write_empty_chunks=True,
    )
    for name, variable in distant.items():
        _write_as_dates(store, name, variable)
    return objects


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
