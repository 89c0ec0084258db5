"""What a variable measures, its canonical units, and the values that it can take."""

import re
import unicodedata
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from tradewind.climate import missing
from tradewind.climate.axes import METRE_SPELLINGS, attribute
from tradewind.errors import TradewindError

GRAVITY = 9.80665
"""Standard gravity in m s-2, which converts geopotential to geopotential height."""
SST_NAMES = ("sst", "tos", "sea_surface_temperature", "analysed_sst", "sosstsst")
AIR_NAMES = ("tas", "t2m", "tempanomaly", "tas_mean", "temperature", "air", "2m_temperature")
HEIGHT_NAMES = ("hgt", "zg", "z", "z500", "zg500", "gh", "geopotential")

# Units are compared in lower case, without spaces, dots, underscores or signs for powers.
_DEGREES = "(deg(ree)?s?|o)?"
_KELVIN = re.compile(f"{_DEGREES}(k|kelvins?)|kelvindegrees?")
_CELSIUS = re.compile(f"{_DEGREES}(c|cel[sc]ius|centigrade)|celsiusdegrees?")
_FAHRENHEIT = re.compile(f"{_DEGREES}(f|fahrenheit)")
_METRE = f"({'|'.join(METRE_SPELLINGS)})"
_TO_METRES = {
    f"gpm|(geopotential|gp)?{_METRE}": 1.0,
    "dam|gpdm|gpdam|de[ck]amet(er|re)s?": 10.0,
    f"{_METRE}2(s(ec(ond)?)?-2|/s(ec(ond)?)?2)|jkg-1|j/kg": 1 / GRAVITY,
}
_FLUX = re.compile(f"w(atts?)?({_METRE}-2|(/|per)({_METRE}(2|squared)|square{_METRE}))")
_AT_LEVEL = re.compile(r"(z|zg|hgt|gh|h(?=500))_?(50|[1-9][05]0|925|1000)")
"""The name of a height that holds its pressure, such as z500."""
_INDEX = re.compile(r"(relative.)?nino\d.*|oni|roni|index")


@dataclass(frozen=True)
class Quantity:
    """A kind of field. Values outside `low` and `high`, in `units`, are refused."""

    name: str
    units: str
    low: float = -np.inf
    high: float = np.inf


# The floor admits anomalies. Shallow gulfs reach 37 degC today, and warm far more by 2300.
SST = Quantity("sea surface temperature", "degC", -20, 60)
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
    if _FAHRENHEIT.fullmatch(units):
        raise TradewindError(f"'{field.name}' is in Fahrenheit. Convert it to Celsius or kelvin.")
    is_sst = name in SST_NAMES or "sea surface temp" in described
    is_sst |= bool(_INDEX.fullmatch(name))
    if (
        _KELVIN.fullmatch(units)
        or _CELSIUS.fullmatch(units)
        or (not units and (is_sst or name in AIR_NAMES))
    ):
        return SST if is_sst else TEMPERATURE
    is_height = name in HEIGHT_NAMES or "geopotential" in name + described or named_level(name)
    if is_height and (not units or metres_per_unit(field)):
        return HEIGHT
    if _FLUX.fullmatch(units):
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
    return next((n for units, n in _TO_METRES.items() if re.fullmatch(units, _units(field))), None)


def named_level(name: str) -> float | None:
    """Return the pressure in hPa that the name of a height holds, as z500 does, or else None.

    Parameters
    ----------
    name
        A variable's name.
    """
    named = _AT_LEVEL.fullmatch(name.lower())
    return float(named[2]) if named else None


def standard_height(level: float) -> float:
    """Return the height of a pressure level in the standard atmosphere, in m.

    Parameters
    ----------
    level
        In hPa.
    """
    return 44_331 * (1 - (max(level, 0) / 1013.25) ** 0.1903)


def _units(field: xr.DataArray) -> str:
    # NFKC spells out the likes of superscripts and the one-letter sign for Celsius.
    units = unicodedata.normalize("NFKC", attribute(field, "units")).lower()
    return re.sub(r"[\s_*^.{}()]", "", units).replace("°", "deg").replace("\N{MINUS SIGN}", "-")


def standardise(
    values: np.ndarray,
    field: xr.DataArray,
    quantity: Quantity,
    dates: np.ndarray | None,
    level: float | None = None,
) -> tuple[np.ndarray, set[str]]:
    """Convert time steps to canonical units, mask what is missing, and check the range.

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
        The date of each step, for error messages. With None, the range is not checked.
    level
        The lowest pressure among the values in hPa, if it is known.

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
    steps = values.reshape(len(values), -1)
    notes, low, high = _mask_missing(steps, field, quantity)
    masked = bool(notes)
    shift, scale = np.zeros(len(steps)), np.ones(len(steps))
    if quantity in (SST, TEMPERATURE):
        # No temperature in Celsius, and no anomaly, exceeds 150. Every map in kelvin does.
        shift[high > 150] = -273.15
        if shift.any() and _CELSIUS.fullmatch(_units(field)):
            notes.add("kelvin labelled as Celsius was converted")
    elif quantity == HEIGHT:
        scale = _height_scale(low, high, field, level or named_level(str(field.name)), notes)

    if dates is not None:
        _check_range(low * scale + shift, high * scale + shift, quantity, dates, masked)
    if shift.any() or (scale != 1).any():
        convert, by = (np.add, shift) if shift.any() else (np.multiply, scale)
        steps = convert(steps, by[:, None], out=np.empty(steps.shape, np.float32))
    return steps.astype(np.float32, copy=False).reshape(values.shape), notes


def _mask_missing(
    steps: np.ndarray, field: xr.DataArray, quantity: Quantity
) -> tuple[set[str], np.ndarray, np.ndarray]:
    """Mask in place. Return the notes, and the lowest and highest value that each step keeps."""
    notes = set()
    low, high = missing.extremes(steps)
    # No physical value is this large, but common fill values such as 1e20 are.
    if (np.fmax(-low, high) > 1e14).any():
        steps[np.abs(steps) > 1e14] = np.nan
        notes.add("undeclared fill values were masked")
        low, high = missing.extremes(steps)
    least, most = missing.valid_range(field)
    invalid = (low < least) | (high > most)
    is_temperature = quantity in (SST, TEMPERATURE)
    # Zero is a common extreme, and is a code only far below a temperature in kelvin or a height.
    coded = (missing.is_code(low) & ((low != 0) | (high > 150))) | (
        missing.is_code(high) & (high != 0)
    )
    if not is_temperature and quantity != HEIGHT:
        coded &= (low != 0) | missing.is_code(high)
    # Packing may have blurred a code, so values that are far too low are looked at too.
    far = {TEMPERATURE: 40, HEIGHT: 400, FLUX: 300}.get(quantity, np.inf)
    coded |= (low < -1.5 * far) & ((high < 25) | (not is_temperature))
    coded |= (low < 0) & (high > 3000) & (quantity == HEIGHT)
    for at in np.flatnonzero(invalid | coded):
        if invalid[at] and missing.mask_invalid(steps[at], least, most, is_temperature):
            notes.add("values outside the valid range were masked")
        if missing.mask_codes(steps[at], partial(_code_gap, quantity), far):
            notes.add("undeclared missing codes were masked")
        low[at], high[at] = np.fmin.reduce(steps[at]), np.fmax.reduce(steps[at])
    return notes, low, high


def _code_gap(quantity: Quantity, code: float, low: float, high: float) -> float:
    """Return how far a code must lie from all other values of its map, to count as missing."""
    if quantity in (SST, TEMPERATURE):
        return 5 if code else 100
    if quantity == HEIGHT:
        # Between two levels the gap is wide too, and a map of few cells has wide gaps.
        return (
            (200 if code < 0 else max(2000, high - low)) if abs(code) > 90 or not code else np.inf
        )
    if quantity == FLUX and abs(code) > 90:
        return 300 if code > 0 else min(100, 20 + high - low)
    # Of other fields nothing is known, and rain has lone peaks.
    return max(high - low, 50) if code <= -99 else np.inf


def _height_scale(
    low: np.ndarray, high: np.ndarray, field: xr.DataArray, level: float | None, notes: set[str]
) -> np.ndarray:
    """Return the factor to metres of each step. Geopotential is ten times the height."""
    stated, expected = metres_per_unit(field), standard_height(level or 500)
    if level:  # near the ground, the height is too small to tell the two apart
        is_geopotential = (high > 7 * expected) & (level <= 925)
    else:
        is_geopotential = (low > 42_000) & (high < 61_000) if stated else high > 40_000
    if stated:
        if stated == 1 and is_geopotential.any():
            notes.add("geopotential labelled as height was converted")
        return np.where(is_geopotential & (stated == 1), 1 / GRAVITY, stated)
    scale = np.where(is_geopotential, 1 / GRAVITY, 1.0)
    if (level or 0) > 925 or (np.abs(high * scale - expected) > max(0.2 * expected, 500)).any():
        raise TradewindError(
            f"'{field.name}' has no units and is not a {level or 500:g} hPa height. "
            "Set its units to m or m2 s-2."
        )
    notes.add("the units of height were inferred from its values")
    return scale


def _check_range(
    low: np.ndarray, high: np.ndarray, quantity: Quantity, dates: np.ndarray, masked: bool
) -> None:
    if (empty := np.isnan(high)).any():
        codes = " but codes outside the physical range" if masked else ""
        raise TradewindError(
            f"the step of {str(dates[empty][0])[:10]} holds no data{codes}, so the record is "
            "incomplete. Fetch the file again, or keep only the steps on one side of it."
        )
    if (wrong := (low < quantity.low) | (high > quantity.high)).any():
        at = int(np.argmax(wrong))
        raise TradewindError(
            f"values of {str(dates[at])[:10]} run from {low[at]:.6g} to {high[at]:.6g} "
            f"{quantity.units}, outside the physical range of {quantity.name} "
            f"({quantity.low:g} to {quantity.high:g}). Check its units and missing value."
        )
