"""Picking one label along an axis of a variable, whether it is given as a value or as text."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.climate import axes
from tradewind.climate.time_units import instants
from tradewind.errors import TradewindError
from tradewind.phrases import some

Selection = Mapping[str, float | str]
"""A label to pick along each axis. Pressure is in hPa, and may always be called `level`."""

MEMBER_NAMES = (
    *("member", "members", "member_id", "realization", "realisation", "realizations", "number"),
    *("ensemble", "ensemble_member", "ens", "ens_member", "ensmem", "sample", "variant_label"),
    *("variant", "run", "mem", "m"),
)


def member_coordinate(field: xr.DataArray) -> xr.DataArray | None:
    """Return the labels of a variable's ensemble members, or None if it has none.

    Parameters
    ----------
    field
        A variable of a file. An axis wins over the label of a single member.
    """
    found = [
        field[name]
        for name in dict.fromkeys([*field.dims, *field.coords])
        if field[name].ndim <= 1 and _is_member(field[name])
    ]
    # A coordinate such as `run` along the time axis describes the steps, and makes no ensemble.
    time = axes.find_time(field)
    found = [c for c in found if time is None or time.ndim != 1 or c.dims != time.dims]
    found.sort(key=lambda c: (-c.size, c.name not in field.coords))
    return found[0] if found else None


def _is_member(coordinate: xr.DataArray) -> bool:
    return (
        str(coordinate.name).lower() in MEMBER_NAMES
        or axes.attribute(coordinate, "standard_name") == "realization"
        or axes.attribute(coordinate, "axis") == "e"
    )


def labels(coordinate: xr.DataArray) -> np.ndarray:
    """Return a coordinate's labels as users name them: pressure in hPa, and bytes as text.

    Parameters
    ----------
    coordinate
        Has at most one dimension.
    """
    values = np.atleast_1d(coordinate.values)
    if values.dtype.kind in "fiu":
        if axes.holds_dates(coordinate):
            return instants(values, coordinate.attrs, str(coordinate.name)).names()
        levels = axes.as_vertical(coordinate)
        return values if levels is None else levels.values
    if values.dtype.kind == "m":
        return values.astype("timedelta64[s]")
    return np.char.strip(values.astype(str))


def position(choices: np.ndarray, wanted: Any, axis: Hashable) -> int:
    """Return the position of a label.

    Parameters
    ----------
    choices
        What `labels` returned.
    wanted
        A number or text. A date may be cut short, as long as it fits only one label.
    axis
        The axis's name, for the message.

    Raises
    ------
    TradewindError
        If no label matches, or several do.
    """
    found = np.zeros(choices.size, bool)
    with suppress(ValueError, TypeError):
        if choices.dtype.kind == "m":
            found = choices == pd.Timedelta(wanted)
        elif choices.dtype.kind == "f":
            found = choices.astype(np.float32) == np.float32(wanted)
        elif choices.dtype.kind in "iu":
            found = choices == float(wanted)
        else:
            text = f"{wanted:.15g}" if isinstance(wanted, float) else str(wanted)
            found = choices == text
            if not found.any() and text[:4].isdigit():
                dates = np.char.replace(choices, "T", " ")
                found = np.char.startswith(dates, text.replace("T", " ")[:16])
                found &= np.char.find(dates, "-") == 4
    if found.sum() != 1:
        names = some([str(choice) for choice in choices], 20)
        fault = "several of" if found.any() else "no"
        raise TradewindError(f"has {fault} {axis} {wanted}. Choose one of: {names}.")
    return int(found.argmax())


def find_axis(field: xr.DataArray, name: str) -> xr.DataArray | None:
    """Return the coordinate that a key of a `Selection` names, or None.

    Parameters
    ----------
    field
        A variable of a file.
    name
        The axis's own name in any case, or `member`, `level` or `depth` for any axis of that kind.
    """
    own = [field[n] for n in dict.fromkeys([*field.dims, *field.coords]) if field[n].ndim <= 1]
    if name == "member" and (member := member_coordinate(field)) is not None:
        return member
    found = [c for c in own if c.name == name] or [
        c for c in own if name.lower() in (str(c.name).lower(), _vertical_name(c))
    ]
    return max(found, key=lambda c: c.size, default=None)


def _vertical_name(coordinate: xr.DataArray) -> Hashable:
    levels = axes.as_vertical(coordinate) if coordinate.dtype.kind in "fiu" else None
    return None if levels is None else levels.name


def positions(field: xr.DataArray, select: Selection) -> dict[Hashable, int]:
    """Return the position that a selection picks along each of a variable's dimensions.

    Parameters
    ----------
    field
        A variable of a file. A scalar coordinate counts as an axis, so its label is checked too.
    select
        The labels. `level` and `depth` are ignored if the variable has no vertical axis.

    Raises
    ------
    TradewindError
        If an axis or a label does not exist.
    """
    picked: dict[Hashable, int] = {}
    for name, wanted in select.items():
        if (axis := find_axis(field, name)) is not None:
            picked |= dict.fromkeys(axis.dims, position(labels(axis), wanted, axis.name))
        elif name not in ("level", "depth") or any(
            _vertical_name(field[d]) for d in field.dims if field.sizes[d] > 1
        ):
            raise TradewindError(
                f"has no axis '{name}' to select on. It has {', '.join(map(str, field.dims))}."
            )
    return picked
