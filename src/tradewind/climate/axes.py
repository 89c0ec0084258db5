"""Finding a file's variable and its axes, whatever they are called."""

from collections.abc import Iterator

import xarray as xr

from tradewind.errors import TradewindError

_NAMES = {
    "latitude": ("lat", "latitude", "lats", "nav_lat", "tlat", "geolat", "yt_ocean", "yu_ocean"),
    "longitude": (
        *("lon", "longitude", "lons", "long"),
        *("nav_lon", "tlong", "geolon", "xt_ocean", "xu_ocean"),
    ),
}
_UNITS = {"latitude": ("north", "n"), "longitude": ("east", "e")}
_TIME_NAMES = ("time", "valid_time", "t", "time_counter", "date", "year")
_PRESSURE_NAMES = ("level", "plev", "pressure_level", "isobaricinhpa", "pressure")
_HECTOPASCALS = {"pa": 0.01, "hpa": 1, "mb": 1, "mbar": 1, "millibar": 1, "millibars": 1}
_METRES = {
    "m": 1,
    "meter": 1,
    "meters": 1,
    "metre": 1,
    "metres": 1,
    "cm": 0.01,
    "centimeters": 0.01,
}


def attribute(variable: xr.DataArray, name: str) -> str:
    """An attribute in lower case, or the empty string."""
    return str(variable.attrs.get(name, variable.encoding.get(name, ""))).strip().lower()


def choose_variable(dataset: xr.Dataset, name: str | None, preferred: tuple[str, ...]) -> str:
    """The variable that was asked for, the file's only field, or its only `preferred` one."""
    names = [str(key) for key in dataset.data_vars]
    if name is not None:
        matches = [name] if name in names else [n for n in names if n.lower() == name.lower()]
        if len(matches) != 1:
            raise TradewindError(f"has no variable '{name}'. Choose one of: {', '.join(names)}.")
        return matches[0]
    timed = [n for n in names if find_time(dataset[n]) is not None and not _is_bounds(dataset, n)]
    gridded = [n for n in timed if find_horizontal(dataset, n, "latitude") is not None]
    varying = [n for n in gridded if find_time(dataset[n]).ndim]  # type: ignore[union-attr]
    fields = varying or gridded or timed
    if not fields:
        raise TradewindError("has no variable with a time axis. Give a file with dated steps.")
    stated = (str(dataset.attrs.get("variable_id", "")).lower(),)
    for choice in (fields, *([n for n in fields if n.lower() in s] for s in (stated, preferred))):
        if len(choice) == 1:
            return choice[0]
    raise TradewindError(
        f"holds several fields ({', '.join(fields)}). Name one with --variable, or `variable`."
    )


def _is_bounds(dataset: xr.Dataset, name: str) -> bool:
    named = {attribute(dataset[key], "bounds") for key in dataset.variables}
    return name.lower() in named or any(part in name.lower() for part in ("bnds", "bound"))


def find_time(field: xr.DataArray) -> xr.DataArray | None:
    """The time coordinate: a dimension for choice, else the date of a single step."""
    found = [
        coordinate
        for name, coordinate in field.coords.items()
        if coordinate.ndim <= 1
        and (
            str(name).lower() in _TIME_NAMES
            or " since " in attribute(coordinate, "units")
            or coordinate.dtype.kind == "M"
        )
    ]
    found.sort(key=lambda c: (-c.size, c.name != "valid_time", c.name not in field.dims))
    return found[0] if found else None


def find_time_bounds(dataset: xr.Dataset, time: xr.DataArray) -> xr.DataArray | None:
    names = (attribute(time, "bounds"), "time_bnds", "time_bounds", "time_bound")
    for name, bounds in ((str(key).lower(), dataset[key]) for key in dataset.variables):
        same_units = attribute(bounds, "units") in ("", attribute(time, "units"))
        if name in names and same_units and set(time.dims) <= set(bounds.dims):
            return bounds
    return None


def find_horizontal(dataset: xr.Dataset, name: str, axis: str) -> xr.DataArray | None:
    """The true latitude or longitude of a variable: on a curvilinear grid, the 2-D one."""
    field = dataset[name]
    own = attribute(field, "coordinates").split()
    found = [c for c in _candidates(dataset, axis) if c.name != name and {*c.dims} <= {*field.dims}]
    found.sort(key=lambda c: (-c.ndim, str(c.name).lower() not in own))
    return found[0] if found else None


def _candidates(dataset: xr.Dataset, axis: str) -> Iterator[xr.DataArray]:
    for name in dataset.variables:
        variable = dataset[name]
        direction = attribute(variable, "units").removeprefix("degree").lstrip("s").strip("_ ")
        if variable.ndim in (1, 2) and (
            str(name).lower() in _NAMES[axis]
            or attribute(variable, "standard_name") == axis
            or (attribute(variable, "units").startswith("degree") and direction in _UNITS[axis])
        ):
            yield variable


def as_vertical(coordinate: xr.DataArray) -> xr.DataArray | None:
    """A pressure axis as `level` in hPa, or a depth axis as `depth` in metres."""
    units, name = attribute(coordinate, "units"), str(coordinate.name).lower()
    if not units and name in _PRESSURE_NAMES and coordinate.max() >= 100:
        units = "pa" if coordinate.max() > 1100 else "hpa"
    if units in _HECTOPASCALS:
        dim, scale = "level", _HECTOPASCALS[units]
        attrs = {"units": "hPa", "standard_name": "air_pressure"}
    elif units in _METRES and attribute(coordinate, "positive") != "up" and name != "height":
        dim, scale = "depth", _METRES[units]
        attrs = {"units": "m", "standard_name": "depth", "positive": "down"}
    else:
        return None
    values = (coordinate.values.astype(float) * scale).round(4).reshape(-1)
    return xr.DataArray(values, dims=dim, name=dim, attrs=attrs)
