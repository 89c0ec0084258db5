"""Reading and checking the 48 hours of data that start a member.

A state has the shape (lead, variable, face, row, column), and is in the model's units.
"""

from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr

from tradewind.climate.files import open_dataset, reading
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.dlesym.spec import INPUTS, era5_parts
from tradewind.pacemaker.emulator import Cells
from tradewind.pacemaker.forcing import on_cells
from tradewind.redaction import redact

LEADS = np.arange(-48, 1, 6).astype("timedelta64[h]")
_DIMS = ("lead_time", "variable", "face", "height", "width")


def from_era5(
    load: Callable[[str], xr.DataArray], prefix: str, names: Sequence[str], cells: Cells
) -> np.ndarray:
    """Build an initial state from ingested ERA5 fields.

    Thickness and wind speed are derived on ERA5's grid. SST is filled over land, and all
    fields are then interpolated bilinearly to the model's cells.

    Parameters
    ----------
    load
        Returns a dataset by its name.
    prefix
        The datasets are named `{prefix}_{part}`, for each of `era5_parts`.
    names
        The model's variables, in its order.
    cells
        The model's HEALPix cells.

    Raises
    ------
    TradewindError
        If a field does not cover the globe or the 48 hours.
    """
    parts = {}
    for part in era5_parts(radiation="ttr" in names):
        with about(name := f"{prefix}_{part}"):
            # SST is missing over land, and the other fields must be complete.
            parts[part] = _checked(load(name), max_missing=0.5 if part == "sst" else 0)
    with about(prefix):
        if Grid.of(parts["u10m"]) != Grid.of(parts["v10m"]):
            raise TradewindError("u10m and v10m are on different grids. Put both on the same grid.")
        z = {level: parts["z"].sel(level=level, drop=True) for level in (250, 300, 500, 700, 1000)}
        parts |= {f"z{level}": field for level, field in z.items()}
        parts["tau300-700"] = z[300] - z[700]
        parts["ws10m"] = (parts["u10m"] ** 2 + parts["v10m"] ** 2) ** 0.5
        state = np.empty((LEADS.size, len(names), *cells.lat.shape), np.float32)
        for position, name in enumerate(names):
            grid, field = Grid.of(parts[name]), INPUTS[name]
            for lead, values in enumerate(parts[name].values.reshape(-1, *grid.shape)):
                regridded = on_cells(values, grid, cells, needed=np.zeros_like(cells.sea))
                state[lead, position] = regridded * field.scale + field.offset
    return state


def _checked(field: xr.DataArray, max_missing: float) -> xr.DataArray:
    grid, times = Grid.of(field), field.time.values
    if not np.array_equal(times - times[-1], LEADS):
        raise TradewindError("must span 48 hours in 6-hourly steps. Use `era5-initial-states`.")
    is_global = grid.regular and not np.isnan(grid.lon_steps).any() and np.ptp(grid.lat) > 160
    if not is_global or field.isnull().mean() > max_missing:
        raise TradewindError("does not cover the globe on a regular grid. Give a complete field.")
    return field


def from_store(location: str, member: int, names: Sequence[str], cells: Cells) -> np.ndarray:
    """Read an initial state that was saved as earth2studio's input array.

    Parameters
    ----------
    location
        A Zarr store or a NetCDF file.
    member
        The member's number, from 1. Members cycle through the states along any extra axes.
    names
        The model's variables, in its order.
    cells
        The model's HEALPix cells.

    Raises
    ------
    TradewindError
        If the file lacks a variable or a lead time, or is on another grid.
    """
    with reading(redact(location)), open_dataset(location) as stored:
        states = _one_array(xr.decode_cf(stored, decode_times=False, decode_timedelta=True), names)
        others = [dim for dim in states.dims if dim not in _DIMS]
        sizes = [states.sizes[dim] for dim in others]
        index = np.unravel_index((member - 1) % int(np.prod(sizes)), sizes) if others else ()
        state = states.isel(dict(zip(others, index, strict=True))).transpose(*_DIMS)
        if state.shape[2:] != cells.lat.shape:
            raise TradewindError(
                f"has cells of shape {state.shape[2:]}, but the model has {cells.lat.shape}. "
                "Give states on the model's grid."
            )
        leads = state.lead_time.values
        if leads.dtype.kind != "m" or not np.isin(LEADS, leads - leads.max()).all():
            raise TradewindError("lacks lead times. Give all nine, 6-hourly from -48 to 0 hours.")
        state = state.assign_coords(lead_time=leads - leads.max())
        return state.sel(lead_time=LEADS, variable=list(names)).values.astype(np.float32)


def needs_conversion(location: str) -> bool:
    """Return whether saved states hold ERA5's `ttr` in place of the model's `rlut`.

    Parameters
    ----------
    location
        A Zarr store or a NetCDF file.
    """
    with reading(redact(location)), open_dataset(location) as stored:
        decoded = xr.decode_cf(stored, decode_times=False, decode_timedelta=False)
        names = {*decoded.data_vars, *np.ravel(decoded.get("variable", [])).astype(str)}
    return "ttr" in names and "rlut" not in names


def _one_array(stored: xr.Dataset, names: Sequence[str]) -> xr.DataArray:
    """Accept one array with a `variable` axis, or one for each variable as earth2studio writes."""
    arrays = [array for array in stored.data_vars.values() if set(_DIMS) <= set(array.dims)]
    if set(names) <= set(stored.data_vars):
        arrays = [stored[list(names)].to_dataarray()]
    if len(arrays) != 1 or not set(_DIMS) <= set(arrays[0].dims) or not arrays[0].size:
        raise TradewindError(
            f"is not one array with the axes {', '.join(_DIMS)}. "
            "Save the array that earth2studio takes as input."
        )
    states = arrays[0].assign_coords(variable=arrays[0]["variable"].values.astype(str))
    if missing := [name for name in names if name not in states["variable"]]:
        other = " Only v0 needs rlut or ttr: for a state of v1.0, set `version`." * (
            "rlut" in missing
        )
        raise TradewindError(f"lacks {', '.join(missing)}. Give all of DLESyM's variables.{other}")
    return states


def check(state: np.ndarray, used: np.ndarray, names: Sequence[str], cells: Cells) -> None:
    """Reject a state that has missing values, the wrong units or its cells in the wrong order.

    Parameters
    ----------
    state
        The initial state, of shape (lead, variable, face, row, column).
    used
        A mask (lead, variable) of the parts that the networks read. The rest is not checked.
    names
        The model's variables, in its order.
    cells
        The model's HEALPix cells.

    Raises
    ------
    TradewindError
        With the variable at fault and a remedy.
    """
    tropics, poles = np.abs(cells.lat) < 20, np.abs(cells.lat) > 65
    for position, name in enumerate(names):
        values, (low, high) = state[used[:, position], position], INPUTS[name].mean
        if not np.isfinite(values).all():
            land = ", over land too" if name == "sst" else ""
            raise TradewindError(f"{name} has missing values. Fill them{land}.")
        if not low < (mean := values.mean()) < high:
            raise TradewindError(
                f"{name} has a global mean of {mean:.5g} in the model's units, outside {low:g} to "
                f"{high:g}. Check its units: heights must be geopotential, temperatures kelvin, "
                "and ttr in J m-2 over an hour."
            )
        # Cells in another order keep a plausible mean, but lose the contrast with latitude.
        if name == "t2m" and values[:, tropics].mean() - values[:, poles].mean() < 15:
            raise TradewindError(
                "t2m is not warm in the tropics and cold at the poles. "
                "Give cells in the order of earth2studio's HEALPix grid."
            )
