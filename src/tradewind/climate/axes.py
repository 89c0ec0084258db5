"""Finding a file's variable and its axes, whatever they are called."""

import re
from collections.abc import Iterator

import xarray as xr

from tradewind.climate.time_units import is_dated
from tradewind.errors import TradewindError

_NAMES = {
    "latitude": (
        "lat",
        "latitude",
        "lats",
        "nav_lat",
        "tlat",
        "geolat",
        "yt_ocean",
        "yu_ocean",
        "xlat",
        "clat",
        "latcell",
        "lat_rho",
    ),
    "longitude": (
        *("lon", "longitude", "lons", "long"),
        *(
            "nav_lon",
            "tlong",
            "geolon",
            "xt_ocean",
            "xu_ocean",
            "xlong",
            "clon",
            "loncell",
            "lon_rho",
        ),
    ),
}
_UNITS = {"latitude": ("north", "n"), "longitude": ("east", "e")}
_TIME_NAMES = (
    "time",
    "valid_time",
    "t",
    "time_counter",
    "date",
    "year",
    "times",
    "xtime",
    "xtime_startmonthly",
)
START_NAMES = (
    *("init_time", "forecast_reference_time", "reftime", "initial_time", "init", "start_time"),
    *("indexing_time", "time", "s"),
)
"""The names of the coordinate that says when a forecast began."""
_STAGGERED = re.compile(
    r"[uv]_?(lat|lon).*|.*_([uvcfq]|psi|corner)|[xy][uv]_.*|g(phi|lam)[uvf]|.*(lat|lon)[uvq]"
)
"""The names of the coordinates of velocities, at the edges or corners of the cells."""
_PRESSURE_NAMES = ("level", "plev", "pressure_level", "isobaricinhpa", "pressure")
_HECTOPASCALS = {
    "pa": 0.01,
    "hpa": 1,
    "mb": 1,
    "mbar": 1,
    "millibar": 1,
    "millibars": 1,
    "mbars": 1,
    "hectopascal": 1,
    "hectopascals": 1,
    "pascal": 0.01,
    "pascals": 0.01,
}
METRE_SPELLINGS = ("m", "meter", "meters", "metre", "metres")
_METRES = dict.fromkeys(METRE_SPELLINGS, 1.0) | {"cm": 0.01, "centimeters": 0.01}


def attribute(variable: xr.DataArray | xr.Variable, name: str) -> str:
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


def holds_dates(variable: xr.DataArray) -> bool:
    """Tell whether a variable's type or units show that it holds dates.

    Parameters
    ----------
    variable
        A coordinate or a variable of a file.
    """
    if variable.dtype.kind in "OUS":
        first = variable.values.flat[0] if variable.size else ""
        text = first.decode(errors="replace") if isinstance(first, bytes) else str(first)
        return bool(re.match(r"\s*\d{4}[-/]\d\d", text))
    return variable.dtype.kind == "M" or is_dated(attribute(variable, "units"))


def find_time(field: xr.DataArray) -> xr.DataArray | None:
    """Return a variable's time coordinate, or None if it has none.

    Parameters
    ----------
    field
        A variable of a file. The longest candidate is taken, so a dimension wins over the date of a
        single step. Only a forecast's `valid_time` may have several dimensions.
    """
    found = [
        coordinate
        for name, coordinate in field.coords.items()
        if (coordinate.ndim <= 1 or name == "valid_time")
        and (
            str(name).lower() in _TIME_NAMES
            or (coordinate.dtype.kind not in "US" and holds_dates(coordinate))
        )
    ]

    def rank(c: xr.DataArray) -> tuple:
        # ERA5 files may have both `time`, when the forecast began, and `valid_time`. NEMO's
        # `time_counter` may only count the steps.
        is_best = c.name in ("valid_time", "time_centered", "xtime_startMonthly")
        return -c.size, not holds_dates(c), not is_best, c.name not in field.dims

    return min(found, key=rank, default=None)


def find_start(field: xr.DataArray, time: xr.DataArray) -> xr.DataArray | None:
    """Return the date on which a forecast began, or None if the variable is no forecast.

    Parameters
    ----------
    field
        A variable of a file.
    time
        Its time coordinate.
    """
    for name, coordinate in field.coords.items():
        is_other = name != time.name and coordinate.size < time.size
        if is_other and str(name).lower() in START_NAMES and holds_dates(coordinate):
            return coordinate
    return None


def find_time_bounds(dataset: xr.Dataset, time: xr.DataArray) -> xr.DataArray | None:
    """Return the bounds of a time coordinate, or None if it has none.

    Parameters
    ----------
    dataset
        The file's contents.
    time
        Its time coordinate.
    """
    variables = {str(key).lower(): key for key in dataset.variables}
    stems = (str(time.name).lower(), "time")
    guesses = [f"{stem}_{suffix}" for stem in stems for suffix in ("bnds", "bounds", "bound")]
    for name in (attribute(time, "bounds"), *guesses):
        if name in variables and set(time.dims) <= set(dataset[variables[name]].dims):
            return dataset[variables[name]]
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
    # POP's `grid_loc` has a 2 in its second or third place for a field on the velocity grid.
    place = attribute(field, "grid_loc")
    on_corners = place[1:3] == "22" if place.isdigit() else "/s" in attribute(field, "units")

    def rank(c: xr.DataArray) -> tuple:
        misplaced = bool(_STAGGERED.fullmatch(str(c.name).lower())) != on_corners
        # xarray lists all of a file's coordinates for each variable, so the list may name both.
        return -c.ndim, place.isdigit() and misplaced, str(c.name).lower() not in own, misplaced

    found = [c for c in _candidates(dataset, axis) if c.name != name and {*c.dims} <= {*field.dims}]
    return min(found, key=rank, default=None)


def _candidates(dataset: xr.Dataset, axis: str) -> Iterator[xr.DataArray]:
    for name, variable in dataset.variables.items():
        # CF allows "degrees_north", "degree_N", "degreesN" and the like.
        units = attribute(variable, "units")
        direction = re.sub(r"^deg(ree)?s?", "", units).strip("_ ")
        if variable.ndim and (
            str(name).lower() in _NAMES[axis]
            or attribute(variable, "standard_name") == axis
            or (units.startswith("deg") and direction in _UNITS[axis])
        ):
            yield dataset[name]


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
