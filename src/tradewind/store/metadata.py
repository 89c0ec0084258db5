"""The attributes and the order of dimensions that make Tradewind's outputs follow CF."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tradewind.version import __version__

if TYPE_CHECKING:
    import xarray as xr

SYNTHETIC = "SYNTHETIC DATA, not for citation"
HISTORY = {"history": f"Written by Tradewind {__version__}"}


def global_attributes(title: str, synthetic: bool) -> dict[str, str]:
    """Return the global attributes that every output has.

    Parameters
    ----------
    title
        The output's title.
    synthetic
        Whether any input is synthetic. If so, the title says that it is not for citation.
    """
    attrs = {
        "Conventions": "CF-1.11, ACDD-1.3",
        "title": title,
        "source": f"Tradewind {__version__}",
    }
    return attrs | {"title": f"{title} ({SYNTHETIC})", "synthetic": "true"} if synthetic else attrs


def warnings(result: "xr.Dataset") -> list[str]:
    """Return the warnings that every page, figure and table of a result must show.

    Parameters
    ----------
    result
        Its attributes `synthetic` and `stand_in` each give one warning.
    """
    lines = [SYNTHETIC] * ("synthetic" in result.attrs)
    reason = result.attrs.get("stand_in")
    return [*lines, f"STAND-IN: {reason}"] if reason else lines


def describe_field(name: str, attrs: Mapping) -> dict:
    """Return a field's attributes, completed so that they satisfy CF.

    A geopotential that was converted to metres is renamed a height. A temperature's
    `units_metadata` is "unknown", because it may be an anomaly.

    Parameters
    ----------
    name
        The variable's name, which is the default `long_name`.
    attrs
        Its present attributes.
    """
    described = {"long_name": name, **attrs}
    if attrs.get("units") in ("K", "degC"):
        described.setdefault("units_metadata", "temperature: unknown")
    if (attrs.get("standard_name"), attrs.get("units")) == ("geopotential", "m"):
        described["standard_name"] = "geopotential_height"
    return described


def conform(dataset: "xr.Dataset") -> "xr.Dataset":
    """Return a copy with a history, a named time axis, and time and space as the last dimensions.

    Parameters
    ----------
    dataset
        A result. Its data variables lose any `standard_name`, because a statistic inherits its
        field's name but no longer is that quantity.
    """
    dataset = dataset.copy().assign_attrs(HISTORY | dataset.attrs)
    if "time" in dataset.coords:
        dataset.time.attrs["standard_name"] = "time"
    # CF recommends the order time, vertical, latitude, longitude, after any other dimension.
    last = ["time", "level", "depth"] + [
        str(dim)
        for units in ("degrees_north", "degrees_east")
        for dim in dataset.dims
        if dataset[dim].attrs.get("units") == units
    ]
    ordered = {
        name: values.variable.transpose(..., *last, missing_dims="ignore")
        for name, values in dataset.data_vars.items()
    }
    for variable in ordered.values():
        variable.attrs = {k: v for k, v in variable.attrs.items() if k != "standard_name"}
    return dataset.assign(ordered)
