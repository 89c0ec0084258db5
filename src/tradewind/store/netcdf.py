"""Writing NetCDF that CDO opens, as well as xarray.

CDO needs time as the first dimension, knows only CF times, takes at most four dimensions, and stops
at a coordinate of NetCDF's string type.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

from tradewind.climate.calendars import month_starts
from tradewind.store.metadata import conform

_YEARLY = {"year": 6, "winter": 11}
"""Axes of years that become the time axis, and the month of their dates, counted from 0."""
_MOST_DIMENSIONS = 4
_BLOCK_VALUES = 4_000_000


def write(dataset: xr.Dataset, path: str) -> None:
    """Write a result. A large variable along `time` is read and written in blocks.

    Parameters
    ----------
    dataset
        Its own encoding is ignored. Without a `time`, its `year` or `winter` becomes one.
    path
        A local file.
    """
    dataset = conform(_years_as_time(dataset.drop_encoding()))
    large = [k for k, v in dataset.items() if "time" in v.dims and v.size > _BLOCK_VALUES]
    write_frame(dataset.drop_vars(large), path)
    for name in large:
        field = dataset[name]
        steps = max(_BLOCK_VALUES * field.time.size // field.size, 1)
        for start in range(0, field.time.size, steps):
            write_block(field.isel(time=slice(start, start + steps)), path, {"time": start})


def write_frame(dataset: xr.Dataset, path: str) -> None:
    """Start a file with the coordinates, and the variables that fit in memory.

    Parameters
    ----------
    dataset
        A result that follows CF.
    path
        A local file.
    """
    parts = {
        label: part
        for name, values in dataset.items()
        for label, part in _within_four_dimensions(name, values)
    }
    dataset = xr.Dataset(parts, dataset.coords, dataset.attrs).copy()
    # NetCDF makes a dimension of no elements unlimited, and CDO would take that for time.
    dataset = dataset.drop_dims([dim for dim, size in dataset.sizes.items() if not size])
    encoding: dict[Hashable, dict] = {name: {} for name in dataset.variables}
    dataset.attrs = _storable(dataset.attrs)
    labels = set(dataset.coords) - set(dataset.dims) - {"lat", "lon"}
    for name, variable in dataset.variables.items():
        variable.attrs = _storable(variable.attrs)
        if name in dataset.coords:
            encoding[name]["_FillValue"] = None
        else:  # xarray then names the other coordinates in a global attribute
            variable.encoding["coordinates"] = _positions(dataset[name]) or None
        if name == "time" or variable.dtype.kind == "M":
            encoding[name] |= {"units": "days since 1850-01-01", "dtype": "float64"}
        elif variable.dtype.kind in "UT" or (variable.dtype == object and _is_text(variable)):
            encoding[name]["dtype"] = "S1"
        if encoding[name].get("dtype") == "S1" or name in labels:
            variable.attrs["cdi"] = "ignore"  # or CDO warns that it has no use for it
        elif not variable.ndim:
            variable.attrs["CDI_grid_type"] = "generic"  # or CDO passes over a scalar
    unlimited = {"time"} & set(dataset.dims)
    dataset.to_netcdf(path, engine="netcdf4", encoding=encoding, unlimited_dims=unlimited)


def write_block(block: xr.DataArray, path: str, start: Mapping[str, int]) -> None:
    """Write part of a variable to a file that `write_frame` started.

    Parameters
    ----------
    block
        The values. The first block of a variable gives its type and attributes.
    path
        A local file.
    start
        The block's first position along each dimension that it does not fill.
    """
    extra = _positions(block)
    parts = [(name, part.compute()) for name, part in _within_four_dimensions(block.name, block)]
    # The library is not thread-safe, and another thread may be reading an input.
    with NETCDF4_PYTHON_LOCK, netCDF4.Dataset(path, "a") as file:
        for name, part in parts:
            dims = [str(dim) for dim in part.dims]
            if name not in file.variables:
                for dim in set(dims) - set(file.dimensions):
                    file.createDimension(dim, part.sizes[dim])
                whole = part.dtype.kind != "f"
                file.createVariable(
                    name,
                    part.dtype,
                    dims,
                    # Maps of labels shrink a hundredfold. Measurements would only take longer.
                    compression="zlib" if whole else None,
                    complevel=1,
                    chunksizes=[1] * (part.ndim - 2) + list(part.shape[-2:]),
                    fill_value=None if whole else np.nan,
                ).setncatts(_storable(part.attrs) | ({"coordinates": extra} if extra else {}))
            place = [slice(at := start.get(dim, 0), at + part.sizes[dim]) for dim in dims]
            file[name][tuple(place)] = part.values


def describe(path: str, attrs: Mapping, global_attrs: Mapping) -> None:
    """Add the attributes that were not known until all blocks had been written.

    Parameters
    ----------
    path
        A local file.
    attrs
        For each variable that can have missing values, which no coordinate can.
    global_attrs
        For the file.
    """
    with NETCDF4_PYTHON_LOCK, netCDF4.Dataset(path, "a") as file:
        file.setncatts(_storable(global_attrs))
        for variable in file.get_variables_by_attributes(_FillValue=lambda fill: fill is not None):
            variable.setncatts(_storable(attrs))


def _years_as_time(dataset: xr.Dataset) -> xr.Dataset:
    axis = next((name for name in _YEARLY if name in dataset.dims), None)
    if axis is None or "time" in dataset.variables:
        return dataset
    dates = month_starts(dataset[axis].values.astype(int) * 12 + _YEARLY[axis])
    about = {"long_name": dataset[axis].attrs.get("long_name", axis)}
    return dataset.assign_coords(time=(axis, dates, about)).swap_dims({axis: "time"})


def _within_four_dimensions(
    name: Hashable, values: xr.DataArray
) -> Iterator[tuple[str, xr.Variable]]:
    """Yield a variable with time first: whole, or as one variable for each level or the like."""
    values = values.transpose("time", ..., missing_dims="ignore")
    others = [dim for dim in values.dims if dim != "time"]
    if len(others) < _MOST_DIMENSIONS:
        yield str(name), values.variable
        return
    dim = next(dim for dim in others if dim != "member")
    for position, label in enumerate(values[dim].values):
        text = f"{label:g}" if isinstance(label, float) else re.sub(r"[^\w.-]+", "_", str(label))
        part = values.isel({dim: position}, drop=True).assign_attrs({str(dim): label})
        yield from _within_four_dimensions(f"{name}_{text}", part)


def _positions(values: xr.DataArray) -> str:
    """Name the coordinates of an irregular grid. CDO warns of any other auxiliary coordinate."""
    return " ".join(n for n in ("lat", "lon") if n in values.coords and n not in values.dims)


def _is_text(variable: xr.Variable) -> bool:
    return all(isinstance(value, str) for value in variable.values.flat)


def _storable(attrs: Mapping) -> dict[str, Any]:
    """Return attributes in the types that NetCDF has."""
    return {
        key: str(value).lower() if isinstance(value, bool) else value
        for key, value in attrs.items()
        if value is not None
    }
