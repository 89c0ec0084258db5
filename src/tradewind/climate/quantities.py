"""What a variable measures, its canonical units, and the values that it can take."""

import re
from dataclasses import dataclass

import numpy as np
import xarray as xr

from tradewind.climate.axes import METRE_SPELLINGS, attribute
from tradewind.errors import TradewindError

GRAVITY = 9.80665
"""Standard gravity in m s-2, which converts geopotential to geopotential height."""
SST_NAMES = ("sst", "tos", "sea_surface_temperature", "analysed_sst", "sosstsst")
AIR_NAMES = ("tas", "t2m", "tempanomaly", "tas_mean", "temperature", "air", "2m_temperature")
HEIGHT_NAMES = ("hgt", "zg", "z", "z500", "zg500", "gh", "geopotential")

_KELVIN = {"k", "kelvin", "kelvins", "degk", "degreek", "degreesk", "degreeskelvin"}
_CELSIUS = {"c", "celsius", "degc", "degreec", "degreesc", "degreecelsius", "degreescelsius"}
_FAHRENHEIT = {"f", "fahrenheit", "degf", "degreef", "degreesf", "degreesfahrenheit"}
_TO_METRES = {
    **dict.fromkeys(("gpm", *METRE_SPELLINGS), 1.0),
    **{f"geopotential{name}": 1.0 for name in METRE_SPELLINGS},
    **dict.fromkeys(("dam", "gpdm", "gpdam"), 10.0),
    **dict.fromkeys(("m2s-2", "m2/s2", "jkg-1", "j/kg"), 1 / GRAVITY),
}
_FLUX = {"wm-2", "w/m2", "watts/m2", "wattsm-2", "watt/m2"}
_MISSING_CODES = (-1000, -999, -999.9, -999.99, -9999, -99.9, -99.99, -32767, -32768, -273.15)


@dataclass(frozen=True)
class Quantity:
    """A kind of field. Values outside `low` and `high`, in `units`, are refused."""

    name: str
    units: str
    low: float = -np.inf
    high: float = np.inf


SST = Quantity("sea surface temperature", "degC", -20, 50)  # the floor admits anomalies
TEMPERATURE = Quantity("temperature", "degC", -125, 70)
HEIGHT = Quantity("geopotential height", "m", -2000, 90_000)
FLUX = Quantity("energy flux", "W m-2", -3000, 3000)


def identify(field: xr.DataArray) -> Quantity:
    """Recognise what a variable measures from its units and names.

    Parameters
    ----------
    field
        Only its name and attributes are used.

    Returns
    -------
    Quantity
        One of this module's quantities, or else one called "other", which keeps the variable's own
        units and has no limits.

    Raises
    ------
    TradewindError
        If it is in Fahrenheit, or is named as SST but has units that are not a temperature's.
    """
    name, units = str(field.name).lower(), _units(field)
    described = " ".join(attribute(field, key) for key in ("standard_name", "long_name"))
    described = described.replace("_", " ")
    if units in _FAHRENHEIT:
        raise TradewindError(f"'{field.name}' is in Fahrenheit. Convert it to Celsius or kelvin.")
    is_sst = name in SST_NAMES or "sea surface temp" in described
    if units in _KELVIN | _CELSIUS or (not units and (is_sst or name in AIR_NAMES)):
        return SST if is_sst else TEMPERATURE
    if (name in HEIGHT_NAMES or "geopotential" in name + described) and units in ("", *_TO_METRES):
        return HEIGHT
    if units in _FLUX:
        return FLUX
    stated = str(field.attrs.get("units", ""))
    if name in SST_NAMES:
        raise TradewindError(f"'{field.name}' has units '{stated}'. Set them to degC or K.")
    return Quantity("other", stated)


def metres_per_unit(field: xr.DataArray) -> float | None:
    """Return the factor that converts a field to geopotential metres, or None if there is none.

    Parameters
    ----------
    field
        Only its `units` are used. They may be those of a height or of a geopotential.
    """
    return _TO_METRES.get(_units(field))


def _units(field: xr.DataArray) -> str:
    return re.sub(r"[\s_*^.]", "", attribute(field, "units")).replace("°", "deg")


def standardise(
    values: np.ndarray, field: xr.DataArray, quantity: Quantity, dates: np.ndarray
) -> tuple[np.ndarray, set[str]]:
    """Convert time steps to canonical units, mask undeclared missing codes, and check the range.

    Kelvin is distinguished from Celsius by each step's values, because labels are sometimes wrong
    and anomalies in kelvin need no shift.

    Parameters
    ----------
    values
        Floating-point, with time first. They may be overwritten.
    field
        The variable that they come from, for its name and units.
    quantity
        What `identify` returned for it.
    dates
        The date of each step, for error messages.

    Returns
    -------
    values
        float32, in the same shape.
    notes
        A description of each correction that the file's own attributes did not call for.

    Raises
    ------
    TradewindError
        If a step is empty, or has values outside the quantity's physical range.
    """
    notes, units = set(), _units(field)
    steps = values.reshape(len(values), -1)
    low, high = _extremes(steps)
    # No physical value is this large, but common fill values such as 1e20 are.
    if (np.fmax(-low, high) > 1e14).any():
        steps[np.abs(steps) > 1e14] = np.nan
        notes.add("undeclared fill values were masked")
        low, high = _extremes(steps)

    shift, scale = np.zeros(len(steps)), np.ones(len(steps))
    if quantity in (SST, TEMPERATURE):
        # No temperature in Celsius, and no anomaly, exceeds 150. Every map in kelvin does.
        shift[high > 150] = -273.15
        if shift.any() and units in _CELSIUS:
            notes.add("kelvin labelled as Celsius was converted")
        if (low + shift < quantity.low).any():
            codes = np.isin(steps.round(2).astype("f4"), np.array(_MISSING_CODES, "f4"))
            # In a map in kelvin, 0 is a missing code too.
            steps[codes | ((steps == 0) & (shift < 0)[:, None])] = np.nan
            notes.add("undeclared missing codes were masked")
            low, high = _extremes(steps)
    elif quantity == HEIGHT and units:
        scale[:] = _TO_METRES[units]
    elif quantity == HEIGHT:
        scale = _unlabelled_height_scale(high, str(field.name))
        notes.add("the units of height were inferred from its values")

    _check_range(low * scale + shift, high * scale + shift, quantity, dates)
    if shift.any() or (scale != 1).any():
        convert, by = (np.add, shift) if shift.any() else (np.multiply, scale)
        steps = convert(steps, by[:, None], out=np.empty(steps.shape, np.float32))
    return steps.astype(np.float32, copy=False).reshape(values.shape), notes


def _extremes(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.fmin.reduce(steps, axis=1), np.fmax.reduce(steps, axis=1)


def _unlabelled_height_scale(high: np.ndarray, name: str) -> np.ndarray:
    # At 500 hPa the height is about 5500 m, and the geopotential about 54,000 m2 s-2.
    scale = np.where(high > 40_000, 1 / GRAVITY, 1.0)
    if (np.abs(high * scale - 5500) > 1000).any():
        raise TradewindError(
            f"'{name}' has no units and is not a 500 hPa height. Set its units to m or m2 s-2."
        )
    return scale


def _check_range(low: np.ndarray, high: np.ndarray, quantity: Quantity, dates: np.ndarray) -> None:
    if (empty := np.isnan(high)).any():
        raise TradewindError(
            f"the step of {str(dates[empty][0])[:10]} holds no data, so the record is incomplete. "
            "Fetch the file again, or cut that step off."
        )
    if (wrong := (low < quantity.low) | (high > quantity.high)).any():
        at = int(np.argmax(wrong))
        raise TradewindError(
            f"values of {str(dates[at])[:10]} run from {low[at]:.6g} to {high[at]:.6g} "
            f"{quantity.units}, outside the physical range of {quantity.name} "
            f"({quantity.low:g} to {quantity.high:g}). Check its units and missing value."
        )
