"""Giving a result's variables their long names and units, from a table."""

from collections.abc import Mapping

import xarray as xr

Descriptions = Mapping[str, tuple[str, str]]
"""The long name and units of each variable. Labels and dates have empty units."""


def described(
    result: xr.Dataset, variables: Descriptions, axes: Mapping[str, str] | None = None
) -> xr.Dataset:
    """Return a copy of a result with `long_name` and `units` set from a table.

    Parameters
    ----------
    result
        The dataset to describe.
    variables
        Must list every data variable, and may list coordinates. Other entries are ignored.
    axes
        The long names of coordinates that have no units.

    Raises
    ------
    KeyError
        If a data variable is not listed, so that none is published without a description.
    """
    result = result.copy()
    table = {name: (long_name, "") for name, long_name in (axes or {}).items()} | dict(variables)
    for name in result.data_vars.keys() | (table.keys() & result.coords.keys()):
        long_name, units = table[str(name)]
        result[name].attrs |= {"long_name": long_name} | ({"units": units} if units else {})
    return result
