"""Numbers, units and names as a reader expects them."""

import re

import numpy as np
import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.store.metadata import SYNTHETIC

_TYPESET = {
    "W m-2 K-1": "W m⁻² K⁻¹",
    "W m-2": "W m⁻²",
    "m s-1": "m s⁻¹",
    "degC": "°C",
    "El Nino": "El Niño",
    "La Nina": "La Niña",
    "Nino3.4": "Niño3.4",
}


def typeset(text: str) -> str:
    """Raise the exponents of our units and restore accents. A user's names stay as they are."""
    return re.sub(rf"\b({'|'.join(map(re.escape, _TYPESET))})\b", lambda m: _TYPESET[m[1]], text)


def number(value: float | xr.DataArray, form: str = ".2f") -> str:
    """With a true minus sign, or "n/a" if it is missing."""
    return "n/a" if np.isnan(value) else f"{float(value):{form}}".replace("-", "\N{MINUS SIGN}")


def span(first: int, last: int) -> str:
    return f"{int(first)}\N{EN DASH}{int(last)}"


def window(last: int) -> str:
    return span(last - LENGTH + 1, last)


def scenario(name: str) -> str:
    """SSP5-8.5 for ssp585."""
    return f"SSP{name[3]}-{name[4]}.{name[5]}"


def warnings(result: xr.Dataset) -> list[str]:
    lines = [SYNTHETIC] * ("synthetic" in result.attrs)
    reason = result.attrs.get("stand_in")
    return [*lines, f"STAND-IN: {reason}"] if reason else lines
