"""What several figures read off an `enso` release."""

import xarray as xr

from tradewind import limits
from tradewind.enso.settings import EnsoSettings


def settings_of(result: xr.Dataset) -> EnsoSettings:
    return EnsoSettings.model_validate_json(result.attrs["settings"], context=limits.STORED)


def by_weight(result: xr.Dataset) -> list[str]:
    """The models, from the one whose network has most weight."""
    return result.network.sortby(-result.weight).values.tolist()


def group_name(result: xr.Dataset, group: str, noun: str) -> str:
    """Such as "Best 6 of 11 models"."""
    if result.best.size == 1:
        return f"The only {noun}"
    size = int((result.best == (group == "best")).sum())
    return f"{group.capitalize()} {size} of {result.best.size} {noun}s"
