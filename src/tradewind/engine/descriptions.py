"""Assembling a release: stacking its parts, and describing every variable."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

import xarray as xr

from tradewind.climate.descriptions import Descriptions, described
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


def describe(result: xr.Dataset, variables: Descriptions, settings: Settings) -> xr.Dataset:
    """Describe each variable and the shared axes. The settings become the one global attribute."""
    result = described(result, variables, _LABELS)
    result.attrs = {"settings": settings.model_dump_json()}
    return result


def headline_numbers(point: xr.Dataset, name: str) -> dict[str, float | str]:
    """The attributes that give a release's history one value of `name`, with its interval."""
    ends = {f"headline_{end}": float(point[f"{name}_{end}"]) for end in ("lower", "upper")}
    return {"headline_value": float(point[name]), **ends, "headline_units": point[name].units}


def missing_parts(parts: Sequence[str]) -> dict[str, str]:
    """Return the attributes that say what a release lacks: as a sentence, and as a JSON list.

    Parameters
    ----------
    parts
        Each absent part, with the setting or the input that would supply it.
    """
    return {"lacks": "; ".join(parts) or "nothing", "lacks_list": json.dumps(list(parts))}
