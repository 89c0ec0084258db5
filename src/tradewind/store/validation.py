"""The checks that a result must pass before it is published."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import xarray as xr

from tradewind.errors import TradewindError

Limits = Mapping[str, tuple[float, float]]
"""The lowest and highest possible value of some variables, by name."""
_ROUNDING = 1e-6


def validate(study: str, result: xr.Dataset, datasets: dict[str, dict], possible: Limits) -> None:
    """Refuse a result that has impossible values, or that could copy a non-commercial dataset.

    Names imply some limits: a p-value or q-value lies in [0, 1], a correlation in [-1, 1], and
    `x_lower` is at most `x_upper`.

    Parameters
    ----------
    study
        The study's name, for the error message.
    result
        The dataset to publish, with its `headline` attribute.
    datasets
        The fields of the manifest of each dataset behind the result, by name.
    possible
        The limits of the main variables. Each of these must also have at least one value.

    Raises
    ------
    TradewindError
        If any check fails.
    """
    if faults := [*_impossible(result, possible), *_inconsistent(result)]:
        raise TradewindError(
            f"the {study} result was not published: {'; '.join(faults)}. "
            "Check its sources and settings."
        )
    restricted = [name for name, dataset in datasets.items() if not dataset["commercial_use"]]
    fields = [name for name, v in result.data_vars.items() if {"time", "lat"} <= set(v.coords)]
    if restricted and fields:  # `results/` may be public
        raise TradewindError(
            f"'{fields[0]}' is a series of maps, and {restricted[0]} may not be passed on "
            "under its licence. Publish statistics of it instead."
        )


def _impossible(result: xr.Dataset, possible: Limits) -> Iterator[str]:
    for name, variable in result.data_vars.items():
        if variable.dtype.kind != "f":
            continue
        limits = possible.get(str(name))
        if limits and variable.isnull().all():
            yield f"'{name}' holds no value"
        if re.search(r"(^|_)[pq]_value$", str(name)):
            limits = (0, 1)
        elif str(name).endswith("correlation"):
            limits = (-1, 1)
        low, high = limits or (-np.inf, np.inf)
        values = variable.values
        # An interval may be unbounded, so its ends may be infinite.
        if np.isinf(values).any() and not str(name).endswith(("_lower", "_upper")):
            yield f"'{name}' is infinite"
        elif (wrong := values[(values < low - _ROUNDING) | (values > high + _ROUNDING)]).size:
            yield f"'{name}' holds {wrong[0]:.4g}, outside {low} to {high}"


def _inconsistent(result: xr.Dataset) -> Iterator[str]:
    if re.search(r"(?<![\w-])[+-]?(nan|inf)(?![\w-])", result.attrs["headline"]):
        yield f"its headline lacks a number ({result.attrs['headline']})"
    for name, index in result.indexes.items():
        if not index.is_unique:
            yield f"'{name}' repeats a label"
    for lower in (str(name) for name in result.data_vars if str(name).endswith("_lower")):
        upper = lower.removesuffix("lower") + "upper"
        if upper in result and (result[lower] > result[upper]).any():
            yield f"'{lower}' exceeds '{upper}'"
