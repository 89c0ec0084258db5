"""The names that one field goes by in different models, and the units that it comes in."""

import re
from string import digits

import numpy as np
import xarray as xr

from tradewind.climate.quantities import AIR_NAMES, HEIGHT, HEIGHT_NAMES, SST_NAMES, identify
from tradewind.errors import TradewindError

SKIN_NAMES = ("surface_temperature", "ts", "skt", "skin_temperature")
_PRECIPITATION = (
    *("pr", "precip", "prate", "pratesfc", "prect", "precipitation", "tp", "tp06"),
    *("mtpr", "avg_tprate", "total_precipitation"),
)
_SEA_LEVEL_PRESSURE = ("psl", "msl", "slp", "mslp", "prmsl", "mean_sea_level_pressure")
_ON_LEVELS = (
    ("zg", "z", "h", "hgt", "gh", "geopotential"),
    ("ta", "t", "tmp"),
    ("ua", "u", "ugrd", "uwnd"),
    ("va", "v", "vgrd", "vwnd"),
)
_AIR = (*AIR_NAMES, "tmp2m", "trefht")
_IN_MM_A_DAY = {
    **dict.fromkeys(("kgm-2s-1", "kg/m2/s", "kg/m2s", "mm/s", "mms-1"), 86_400.0),
    **dict.fromkeys(("mm/day", "mmday-1", "mm/d", "mmd-1", "kgm-2day-1", "kgm-2d-1"), 1.0),
    **dict.fromkeys(("mm/hr", "mm/h", "mmhr-1", "mmh-1"), 24.0),
    **dict.fromkeys(("m/s", "ms-1"), 86_400_000.0),
    **dict.fromkeys(("m/day", "mday-1"), 1000.0),
    "m/6h": 4000.0,
}
_IN_PASCALS = {
    **dict.fromkeys(("pa", "pascal", "pascals"), 1.0),
    **dict.fromkeys(("hpa", "mb", "mbar", "millibar", "millibars"), 100.0),
}
_LEVELS_APART = 700
"""No model's mean height is this far, in m, from the reference's at the same level."""
_UNITS_APART = 5


def level_in(name: str) -> float | None:
    """Return the pressure in hPa that a name such as z500 or T850 ends with, or else None.

    Parameters
    ----------
    name
        A variable's name. The 10 of u10 is in metres, and does not count.
    """
    stem = name.lower().rstrip(digits)
    level = float(name[len(stem) :] or 0)
    return level if level >= 50 and any(stem in stems for stems in _ON_LEVELS) else None


def other_names(name: str, level: float | None) -> tuple[str, ...]:
    """Return the lower-case names under which other models store a variable, the best first.

    Parameters
    ----------
    name
        The variable's name in one model.
    level
        The pressure in hPa, which emulators put in the name. By default that of `name`, or 500.
    """
    name = name.lower()
    at = f"{level or level_in(name) or 500:g}"
    for stems in _ON_LEVELS:
        if (name.rstrip(digits) if level_in(name) else name) in stems:
            return (*(each + at for each in stems), *(each for each in stems if each != "h"))
    groups = (_PRECIPITATION, _SEA_LEVEL_PRESSURE, _AIR, SST_NAMES, SKIN_NAMES)
    return next((group for group in groups if name in group), (name,))


def is_height(field: xr.DataArray) -> bool:
    """Return whether a field is a geopotential height.

    Parameters
    ----------
    field
        Only its name and attributes are used.
    """
    named = str(field.name).lower().startswith(("height", "h500", *HEIGHT_NAMES[:2]))
    return identify(field) == HEIGHT or (named and field.attrs.get("units") == "m")


def in_units_of(maps: xr.DataArray, reference: xr.DataArray) -> xr.DataArray:
    """Return a model's seasonal means in the units of its reference.

    Parameters
    ----------
    maps, reference
        Seasonal means on one grid, with their names and units.

    Raises
    ------
    TradewindError
        If the two are not the same quantity, or are of different levels.
    """
    levels = [field.attrs.get("level") for field in (maps, reference)]
    if all(levels) and levels[0] != levels[1]:
        raise TradewindError(
            f"'{maps.name}' is at {levels[0]:g} hPa, and the reference at {levels[1]:g}. "
            "Give fields of one level, with --level or --variable."
        )
    ours, theirs = _units(maps), _units(reference)
    rain = [str(field.name).lower() in _PRECIPITATION for field in (maps, reference)]
    for table in (_IN_MM_A_DAY, _IN_PASCALS):
        if (
            ours != theirs
            and ours in table
            and theirs in table
            and (table is _IN_PASCALS or any(rain))
        ):
            scaled = maps.values * np.float32(table[ours] / table[theirs])
            return maps.copy(data=scaled).assign_attrs(units=reference.attrs.get("units", ""))
    names = f"'{maps.name}' ({ours or 'no units'}) with '{reference.name}' ({theirs or 'no units'})"
    if ours and theirs and ours != theirs and {ours, theirs} != {"m/s", "ms-1"}:
        raise TradewindError(
            f"cannot compare {names}. Name the same field with --variable, or convert its units."
        )
    if is_height(reference):
        first, second = (float(np.nanmean(field.values[0])) for field in (maps, reference))
        # A mean near zero is that of anomalies, which may be compared with full heights.
        if abs(first - second) > _LEVELS_APART and min(abs(first), abs(second)) > 50:
            raise TradewindError(
                f"'{maps.name}' is about {first:.0f} m, and the reference {second:.0f} m. "
                "Give heights of one level, with --level or --variable, or correct their units."
            )
    elif not (ours and theirs):
        first, second = (float(np.nanmean(f.values.std(0))) for f in (maps, reference))
        if not second / _UNITS_APART < first < second * _UNITS_APART:
            raise TradewindError(f"cannot compare {names}: their sizes differ. Set their units.")
    return maps


def _units(field: xr.DataArray) -> str:
    units = re.sub(r"[\s_*^.()]", "", str(field.attrs.get("units", "")).lower())
    name = str(field.name).lower()
    if name == "tp06" and units in ("", "m"):  # earth2studio's total of six hours
        return "m/6h"
    # ERA5's monthly means are totals of a day. Its other totals do not state their period.
    if (
        name in ("tp", "total_precipitation")
        and units == "m"
        and field.attrs.get("frequency") == "mon"
    ):
        return "m/day"
    return units or ("pa" if name == "msl" else "")  # earth2studio writes no units
