"""Assembling a release: stacking its parts, and describing every variable."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import xarray as xr

from tradewind.settings import Settings

T = TypeVar("T", xr.DataArray, xr.Dataset)

_LABELS = {
    "model": "climate model",
    "network": "climate model that trained the network",
    "product": "observational product",
    "scenario": "emission scenario",
    "member": "ensemble member",
    "seed": "independently trained network",
}


def along(dim: str, labels: Sequence[str], part: Callable[[str], T]) -> T:
    """Stack one part for each label. Years that a part lacks are missing."""
    index = xr.DataArray(list(labels), dims=dim)
    return xr.concat([part(label) for label in labels], index, join="outer")


def describe(
    result: xr.Dataset, variables: Mapping[str, tuple[str, str]], settings: Settings
) -> xr.Dataset:
    """Give each variable its long name and units. One that has none is a fault."""
    result = result.copy()
    for name, variable in result.data_vars.items():
        long_name, units = variables[str(name)]
        variable.attrs |= {"long_name": long_name, "units": units}
    for name in _LABELS.keys() & result.coords.keys():
        result[name].attrs["long_name"] = _LABELS[name]
    result.attrs = {"settings": settings.model_dump_json()}
    return result


def headline_numbers(point: xr.Dataset, name: str) -> dict[str, float | str]:
    """The attributes that give a release's history one value of `name`, with its interval."""
    ends = {f"headline_{end}": float(point[f"{name}_{end}"]) for end in ("lower", "upper")}
    return {"headline_value": float(point[name]), **ends, "headline_units": point[name].units}
