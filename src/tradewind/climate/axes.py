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
METRE_SPELLINGS = ("m", "meter", "meters", "metre", "metres")
_METRES = dict.fromkeys(METRE_SPELLINGS, 1.0) | {"cm": 0.01, "centimeters": 0.01}


def attribute(variable: xr.DataArray, name: str) -> str:
    """Return an attribute as stripped, lower-case text, or "" if it is absent.

    Parameters
    ----------
    variable
        Its encoding is searched too, since xarray moves the attributes that it decodes there.
    name
        The attribute's name.
    """
    return str(variable.attrs.get(name, variable.encoding.get(name, ""))).strip().lower()


def choose_variable(dataset: xr.Dataset, name: str | None, preferred: tuple[str, ...]) -> str:
    """Return the name of the variable to read from a file.

    Parameters
    ----------
    dataset
        The file's contents.
    name
        The variable that the user asked for, in any case. If None, the file's only field is taken,
        or else the one that its `variable_id` names, or else its only preferred one.
    preferred
        Lower-case names that settle a choice among several fields.

    Raises
    ------
    TradewindError
        If no variable matches, or the choice is ambiguous.
    """
    names = [str(key) for key in dataset.data_vars]
    if name is not None:
        matches = [name] if name in names else [n for n in names if n.lower() == name.lower()]
        if len(matches) != 1:
            raise TradewindError(f"has no variable '{name}'. Choose one of: {', '.join(names)}.")
        return matches[0]
    # Prefer maps that vary in time, then maps of a single date, then time series.
    timed = [n for n in names if find_time(dataset[n]) is not None and not _is_bounds(dataset, n)]
    gridded = [n for n in timed if find_horizontal(dataset, n, "latitude") is not None]
    varying = [n for n in gridded if find_time(dataset[n]).ndim]  # type: ignore[union-attr]
    fields = varying or gridded or timed
    if not fields:
        raise TradewindError("has no variable with a time axis. Use a file with a time coordinate.")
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
    """Return a variable's time coordinate, or None if it has none.

    Parameters
    ----------
    field
        A variable of a file. The longest candidate is taken, so a dimension wins over the date of a
        single step.
    """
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
    # ERA5 files may have both `time`, when the forecast began, and `valid_time`.
    found.sort(key=lambda c: (-c.size, c.name != "valid_time", c.name not in field.dims))
    return found[0] if found else None


def find_time_bounds(dataset: xr.Dataset, time: xr.DataArray) -> xr.DataArray | None:
    """Return the bounds of a time coordinate, or None if it has none in the same units.

    Parameters
    ----------
    dataset
        The file's contents.
    time
        Its time coordinate.
    """
    names = (attribute(time, "bounds"), "time_bnds", "time_bounds", "time_bound")
    for name, bounds in ((str(key).lower(), dataset[key]) for key in dataset.variables):
        same_units = attribute(bounds, "units") in ("", attribute(time, "units"))
        if name in names and same_units and set(time.dims) <= set(bounds.dims):
            return bounds
    return None


def find_horizontal(dataset: xr.Dataset, name: str, axis: str) -> xr.DataArray | None:
    """Return a variable's latitude or longitude, or None. A 2-D one wins over a nominal 1-D one.

    Parameters
    ----------
    dataset
        The file's contents.
    name
        The variable's name.
    axis
        "latitude" or "longitude".
    """
    field = dataset[name]
    own = attribute(field, "coordinates").split()
    found = [c for c in _candidates(dataset, axis) if c.name != name and {*c.dims} <= {*field.dims}]
    found.sort(key=lambda c: (-c.ndim, str(c.name).lower() not in own))
    return found[0] if found else None


def _candidates(dataset: xr.Dataset, axis: str) -> Iterator[xr.DataArray]:
    for name in dataset.variables:
        variable = dataset[name]
        # CF allows "degrees_north", "degree_N", "degreesN" and the like.
        direction = attribute(variable, "units").removeprefix("degree").lstrip("s").strip("_ ")
        if variable.ndim in (1, 2) and (
            str(name).lower() in _NAMES[axis]
            or attribute(variable, "standard_name") == axis
            or (attribute(variable, "units").startswith("degree") and direction in _UNITS[axis])
        ):
            yield variable


def as_vertical(coordinate: xr.DataArray) -> xr.DataArray | None:
    """Convert a pressure axis to `level` in hPa, or a depth axis to `depth` in metres.

    Parameters
    ----------
    coordinate
        A numeric coordinate with at most one dimension.

    Returns
    -------
    xarray.DataArray or None
        The 1-D axis in its original order, or None if it is neither pressure nor depth.
    """
    units, name = attribute(coordinate, "units"), str(coordinate.name).lower()
    # Without units, values above 1100 must be Pa. An axis that stays below 100 may count levels.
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
