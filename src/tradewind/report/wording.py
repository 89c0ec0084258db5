"""Numbers, units and names as a reader expects them."""

import re

import numpy as np
import xarray as xr

from tradewind.climate.windows import LENGTH

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_NAMES = {"degC": "°C", "Nino": "Niño", "Nina": "Niña"}


def typeset(text: str) -> str:
    """Raise the exponents of units, as in W m-2, and restore accents."""
    text = re.sub(
        r"(?<![\w.-])(m|K|km|year|Pa|s|day)(-[123]|2)(?![\w-])",
        lambda unit: unit[1] + unit[2].translate(_RAISED),
        text,
    )
    return re.sub(rf"\b({'|'.join(_NAMES)})(?=\b|\d)", lambda name: _NAMES[name[1]], text)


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


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"
