"""The text of pages and figures: numbers, units and names."""

import re

import numpy as np
import xarray as xr

from tradewind.climate.windows import LENGTH

_TYPESET = {
    "W m-2 K-1": "W m⁻² K⁻¹",
    "W m-2": "W m⁻²",
    "m s-1": "m s⁻¹",
    "degC": "°C",
    "El Nino": "El Niño",
    "La Nina": "La Niña",
    "Nino3.4": "Niño3.4",
    "Nino3": "Niño3",
    "Nino4": "Niño4",
    "Atlantic Nino": "Atlantic Niño",
}


def typeset(text: str) -> str:
    """Give our units superscripts and the names of ENSO their accents.

    Parameters
    ----------
    text
        Any text. Only known units and names are replaced, so a user's own names do not change.
    """
    return re.sub(rf"\b({'|'.join(map(re.escape, _TYPESET))})\b", lambda m: _TYPESET[m[1]], text)


def number(value: float | xr.DataArray, form: str = ".2f") -> str:
    """Format a number with a true minus sign, or as "n/a" if it is NaN.

    Parameters
    ----------
    value
        A scalar.
    form
        A format specification, such as "+.1f".
    """
    return "n/a" if np.isnan(value) else f"{float(value):{form}}".replace("-", "\N{MINUS SIGN}")


def span(first: int, last: int) -> str:
    """Join two years with an en dash.

    Parameters
    ----------
    first, last
        The years, both included.
    """
    return f"{int(first)}\N{EN DASH}{int(last)}"


def window(last: int, length: int = LENGTH) -> str:
    """Return the first and last year of a window, joined by an en dash.

    Parameters
    ----------
    last
        The last year, by which results label the window.
    length
        The years in the window.
    """
    return span(last - length + 1, last)


def scenario(name: str) -> str:
    """Return the published name of a scenario, such as SSP5-8.5.

    Parameters
    ----------
    name
        Its CMIP6 experiment id, such as "ssp585".
    """
    return f"SSP{name[3]}-{name[4]}.{name[5]}"
