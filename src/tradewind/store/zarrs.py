"""Writing plain, consolidated Zarr that any xarray opens."""

from collections.abc import Mapping
from typing import Any, Final

import numpy as np
import xarray as xr
import zarr
from numcodecs import Blosc
from zarr.storage import MemoryStore

from tradewind.store.metadata import HISTORY, conform, describe_field

# Format 2 has consolidated metadata and strings in its specification; format 3 has neither yet.
_FORMAT: Final = 2


def write(dataset: xr.Dataset, url: str | MemoryStore) -> None:
    """Write a dataset that is in memory. Nothing may exist at `url`."""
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
        url,
        mode="w-",
        zarr_format=_FORMAT,
        consolidated=True,
        encoding=encoding,
        write_empty_chunks=True,
    )
    for name, variable in distant.items():
        _write_as_dates(url, name, variable)


def _beyond_nanoseconds(dates: np.ndarray) -> bool:
    years = dates[~np.isnat(dates)].astype("datetime64[Y]").astype(int) + 1970
    return bool(((years < 1678) | (years > 2261)).any())


def _write_as_dates(url: str | MemoryStore, name: str, variable: xr.Variable) -> None:
    """Use Zarr's own type for dates: xarray warns about CF times that nanoseconds cannot hold."""
    encoded = zarr.open_array(url, path=name, mode="r", zarr_format=_FORMAT).attrs
    zarr.create_array(
        url,
        name=name,
        data=variable.values.astype("datetime64[s]"),
        chunks=variable.shape,
        fill_value=None,
        attributes={k: v for k, v in encoded.items() if k not in ("units", "calendar")},
        zarr_format=_FORMAT,
        overwrite=True,
        config={"write_empty_chunks": True},
    )
    zarr.consolidate_metadata(url, zarr_format=_FORMAT)


def encode(dataset: xr.Dataset) -> dict[str, bytes]:
    """The objects that `write` would store, by their path within the store."""
    objects: dict[str, Any] = {}
    write(dataset, MemoryStore(objects))
    return {name: buffer.to_bytes() for name, buffer in objects.items()}


def create_field(url: str, sample: xr.DataArray, time: np.ndarray, chunk: int) -> None:
    """Lay out an empty field like `sample`, with this time axis and `chunk` steps a chunk."""
    coords = {name: c.variable for name, c in sample.coords.items() if name != "time"}
    write(xr.Dataset(coords={"time": ("time", time, sample.time.attrs), **coords}), url)
    attributes = {"_ARRAY_DIMENSIONS": list(map(str, sample.dims))}
    extra = " ".join(str(name) for name in coords if name not in sample.dims)
    zarr.create_array(
        url,
        name=str(sample.name),
        shape=(time.size, *sample.shape[1:]),
        chunks=(chunk, *sample.shape[1:]),
        dtype="float32",
        fill_value=np.nan,
        compressors=Blosc("lz4", 3, Blosc.SHUFFLE),
        attributes={**attributes, **({"coordinates": extra} if extra else {})},
        zarr_format=_FORMAT,
    )


def write_steps(url: str, block: xr.DataArray, steps: slice) -> None:
    """Fill whole chunks of a field. Separate writers may fill separate chunks at once."""
    array = zarr.open_array(url, path=str(block.name), mode="r+", zarr_format=_FORMAT)
    array.with_config({"write_empty_chunks": True})[steps] = block.values


def finish_field(url: str, name: str, attrs: Mapping, global_attrs: Mapping) -> None:
    """Attach the attributes and consolidate."""
    group = zarr.open_group(url, mode="r+", zarr_format=_FORMAT, use_consolidated=False)
    group[name].attrs.update(describe_field(name, attrs))
    group.attrs.put(HISTORY | dict(global_attrs))
    zarr.consolidate_metadata(url, zarr_format=_FORMAT)


def open_store(url: str) -> xr.Dataset:
    """Open what these functions wrote, lazily, with times in seconds so that any year fits."""
    coder = xr.coders.CFDatetimeCoder(time_unit="s")
    return xr.open_dataset(
        url, engine="zarr", zarr_format=_FORMAT, consolidated=True, decode_times=coder, cache=False
    )
