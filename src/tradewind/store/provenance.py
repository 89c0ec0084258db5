"""Recording in a result which inputs and options made it."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from os import PathLike
from typing import Any, ParamSpec, TypeVar

import numpy as np
import xarray as xr

from tradewind.climate.members import Member
from tradewind.redaction import redact, redact_settings
from tradewind.urls import expand

P = ParamSpec("P")
Result = TypeVar("Result", xr.Dataset, xr.DataArray)

ATTRIBUTES = ("inputs", "options")
"""The attributes that hold the record, each as a JSON object."""


def recorded(*inputs: str) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    """Make a function record its arguments, defaults included, in the attributes of its result.

    Parameters
    ----------
    *inputs
        The parameters that take files or xarray objects. All others are options.
    """

    def decorate(function: Callable[P, Result]) -> Callable[P, Result]:
        @wraps(function)
        def recording(*args: P.args, **kwargs: P.kwargs) -> Result:
            call = inspect.signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            for name, value in call.arguments.items():
                if isinstance(value, Iterator):  # such as `Path.glob`, which can be read only once
                    call.arguments[name] = list(value)
            result = function(*call.args, **call.kwargs)
            options = {k: v for k, v in call.arguments.items() if k not in inputs}
            return result.assign_attrs(provenance({k: call.arguments[k] for k in inputs}, options))

        return recording

    return decorate


def provenance(inputs: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, str]:
    """Return the attributes `inputs` and `options`, without credentials.

    Parameters
    ----------
    inputs
        Files, patterns or xarray objects, by parameter. Patterns are recorded as their files.
    options
        Any other values, by parameter. Functions, such as one for progress, are left out.
    """
    given = {name: _describe(data) for name, data in inputs.items() if data is not None}
    chosen = {name: value for name, value in options.items() if not callable(value)}
    chosen = redact_settings(json.loads(json.dumps(chosen, default=_plain)))
    return {"inputs": json.dumps(given), "options": json.dumps(chosen)}


def _describe(data: Any) -> list[str]:
    if isinstance(data, str | PathLike):
        return [redact(url) for url in expand(data)]
    if isinstance(data, xr.DataArray | xr.Dataset):
        name = f" '{data.name}'" if isinstance(data, xr.DataArray) and data.name else ""
        sizes = ", ".join(f"{dim}: {size}" for dim, size in data.sizes.items())
        source = f" from {redact(data.encoding['source'])}" if "source" in data.encoding else ""
        return [f"xarray.{type(data).__name__}{name} ({sizes}){source}"]
    if isinstance(data, Member):
        return [label for label, _ in data.files]
    return [text for each in data for text in _describe(each)]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, xr.DataArray | xr.Dataset):
        return _describe(value)[0] if value.sizes else str(value.values)
    return dict(value) if isinstance(value, Mapping) else str(value)
