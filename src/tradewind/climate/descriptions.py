"""Giving a result's variables their long names and units, from a table."""

from collections.abc import Mapping

import xarray as xr

Descriptions = Mapping[str, tuple[str, str]]
"""The long name and units of each variable. Labels and dates have empty units."""


def described(
    result: xr.Dataset, variables: Descriptions, axes: Mapping[str, str] | None = None
) -> xr.Dataset:
    """A copy with these attributes added. A data variable that the table lacks is a fault.

    A coordinate may be in `variables`, or have its long name alone in `axes`.
    """
    result = result.copy()
    table = {name: (long_name, "") for name, long_name in (axes or {}).items()} | dict(variables)
    for name in result.data_vars.keys() | (table.keys() & result.coords.keys()):
        long_name, units = table[str(name)]
        result[name].attrs |= {"long_name": long_name} | ({"units": units} if units else {})
    return result
