"""The global attributes of everything that Tradewind writes, and what else CF asks of it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tradewind import __version__

if TYPE_CHECKING:
    import xarray as xr

SYNTHETIC = "SYNTHETIC DATA, not for citation"
HISTORY = {"history": f"Written by Tradewind {__version__}"}


def global_attributes(title: str, synthetic: bool) -> dict[str, str]:
    attrs = {
        "Conventions": "CF-1.11, ACDD-1.3",
        "title": title,
        "source": f"Tradewind {__version__}",
    }
    return attrs | {"title": f"{title} ({SYNTHETIC})", "synthetic": "true"} if synthetic else attrs


def describe_field(name: str, attrs: Mapping) -> dict:
    """A field's attributes, with names that fit its units. A temperature may be an anomaly."""
    described = {"long_name": name, **attrs}
    if attrs.get("units") in ("K", "degC"):
        described.setdefault("units_metadata", "temperature: unknown")
    if (attrs.get("standard_name"), attrs.get("units")) == ("geopotential", "m"):
        described["standard_name"] = "geopotential_height"
    return described


def conform(dataset: "xr.Dataset") -> "xr.Dataset":
    """A copy with a history, a named time axis, and time and space as the last dimensions.

    A statistic loses the standard name that it inherited from its field.
    """
    dataset = dataset.copy().assign_attrs(HISTORY | dataset.attrs)
    if "time" in dataset.coords:
        dataset.time.attrs["standard_name"] = "time"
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
