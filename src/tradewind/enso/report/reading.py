"""Helpers that the trust card and the figures share to read an `enso` release."""

import xarray as xr

from tradewind import limits
from tradewind.enso.settings import EnsoSettings


def settings_of(result: xr.Dataset) -> EnsoSettings:
    """Parse the settings that a release was made with.

    Parameters
    ----------
    result
        The release, whose attribute `settings` holds them as JSON.
    """
    return EnsoSettings.model_validate_json(result.attrs["settings"], context=limits.STORED)


def has_holdout(result: xr.Dataset) -> bool:
    """Return whether a release has the anchored headline and its test.

    A release that the first version stored has neither, and its `projection` is the paper's.

    Parameters
    ----------
    result
        The release.
    """
    return "holdout_rmse" in result


def by_weight(result: xr.Dataset) -> list[str]:
    """List the models in descending order of their networks' weights.

    Parameters
    ----------
    result
        The release.
    """
    return result.network.sortby(-result.weight).values.tolist()


def group_name(result: xr.Dataset, group: str, noun: str) -> str:
    """Label a group of networks or models for a figure, such as "Best 6 of 11 models".

    Parameters
    ----------
    result
        The release.
    group
        Either "best" or "remaining".
    noun
        What is counted, in the singular.
    """
    if result.best.size == 1:
        return f"The only {noun}"
    size = int((result.best == (group == "best")).sum())
    return f"{group.capitalize()} {size} of {result.best.size} {noun}s"
