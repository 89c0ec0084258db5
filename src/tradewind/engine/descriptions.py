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
    """Stack one part for each label on a new dimension. Years that a part lacks are NaN.

    Parameters
    ----------
    dim, labels
        The new dimension and its coordinate.
    part
        Gives the part for a label.
    """
    index = xr.DataArray(list(labels), dims=dim)
    return xr.concat([part(label) for label in labels], index, join="outer")


def describe(result: xr.Dataset, variables: Descriptions, settings: Settings) -> xr.Dataset:
    """Give each variable and shared axis its `long_name` and `units`.

    Parameters
    ----------
    result
        The release. Its global attributes are replaced.
    variables
        The description and units of each variable.
    settings
        Stored as JSON in the attribute `settings`.
    """
    result = described(result, variables, _LABELS)
    result.attrs = {"settings": settings.model_dump_json()}
    return result


def headline_numbers(point: xr.Dataset, name: str) -> dict[str, float | str]:
    """Return the attributes that put one value and its interval in a release's history.

    Parameters
    ----------
    point
        The result at the year or case of the headline.
    name
        The variable. Its interval is in `NAME_lower` and `NAME_upper`.
    """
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
