"""CMIP6 output: NetCDF files, Zarr stores, or tables of annual global-mean fluxes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import xarray as xr

from tradewind.climate import axes, quantities, selection
from tradewind.climate.calendars import name_months
from tradewind.climate.grids import Grid
from tradewind.climate.layouts import with_dates, with_depths
from tradewind.climate.regions import Box
from tradewind.climate.stamps import read_time_axis
from tradewind.climate.time_axis import TimeAxis
from tradewind.cmip6 import CITATION
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.settings import Settings
from tradewind.sources import File, Ingest
from tradewind.store.manifests import digest
from tradewind.urls import file_name
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.tables import annual_series

BJERKNES_VARIABLES = ("thetao", "uo", "vo", "wo", "tauu", "tauuo", "hfds")
"""The fields of the Bjerknes index, which by default are cut to the equatorial Pacific."""
FLUXES = ("rsdt", "rsut", "rlut")
"""The columns of a table of global means."""
CMIP6_NAMES = {
    **{name: name for name in (*FLUXES, *BJERKNES_VARIABLES)},
    **dict.fromkeys(quantities.SST_NAMES, "tos"),
    **dict.fromkeys(("tas", "t2m", "2m_temperature", "trefht", "temp2", "t_ref"), "tas"),
    **dict.fromkeys(quantities.HEIGHT_NAMES, "zg"),
    **dict.fromkeys(("solin", "toa_incoming_shortwave_flux"), "rsdt"),
    **dict.fromkeys(("fsutoa", "toa_outgoing_shortwave_flux"), "rsut"),
    **dict.fromkeys(("flut", "toa_outgoing_longwave_flux"), "rlut"),
    "air_temperature": "tas",
}
"""The CMIP6 variable that a field's name or standard name, in lower case, stands for."""
# The index's boxes span 5S-5N and 120E-80W. The margin is for derivatives and interpolation.
EQUATORIAL_BOX = Box("equatorial Pacific", -10, 10, 115, 285)
_MAX_DEPTH = 500.0
"""In m."""


def is_table(name: str) -> bool:
    """Return whether a file is a CSV table of annual global means.

    Parameters
    ----------
    name
        The file's name.
    """
    return name.lower().endswith(".csv")


def held_times(dataset: xr.Dataset, variable: str | None, name: str) -> TimeAxis:
    """Return a file's time axis, without reading its field.

    Parameters
    ----------
    dataset
        An opened file, with undecoded times.
    variable
        The field whose time axis to read, or None if there is only one.
    name
        The file's name.
    """
    dataset = with_dates(dataset)
    time = axes.find_time(dataset[variable := axes.choose_variable(dataset, variable, ())])
    if time is None or not time.size:
        raise TradewindError("has no time steps. Use a file with a time axis.")
    return read_time_axis(dataset, variable, time, name)


def stated_months(name: str) -> np.ndarray:
    """Return the months that a file's name claims, counted from January of year 0.

    Parameters
    ----------
    name
        A name that ends in `_YYYYMM-YYYYMM.nc`. Any other gives an empty array.
    """
    if not (dates := re.search(r"_(\d{4})(\d\d)-(\d{4})(\d\d)\.nc4?$", name)):
        return np.empty(0, int)
    first_year, first_month, last_year, last_month = map(int, dates.groups())
    return np.arange(first_year * 12 + first_month - 1, last_year * 12 + last_month)


def on_density_layers(dataset: xr.Dataset, variable: str | None) -> bool:
    """Return whether a field's vertical axis is density, as on NorESM2's native grid.

    Parameters
    ----------
    dataset
        An opened file.
    variable
        The field, or None if there is only one.
    """
    field = dataset[axes.choose_variable(dataset, variable, ())]
    return any(
        dim == "rho"
        or axes.attribute(field[dim], "units").startswith("kg")
        or "density" in axes.attribute(field[dim], "standard_name")
        for dim in field.dims
    )


def cut_to_equatorial_pacific(dataset: xr.Dataset, variable: str | None) -> xr.Dataset:
    """Select the rows and columns that touch 10S-10N, 115E-75W, and the levels down to 500 m.

    The field stays on its own grid, with its columns ordered eastward. No value is read or changed.

    Parameters
    ----------
    dataset
        An opened file on a regular or curvilinear grid.
    variable
        The field whose grid to use, or None if there is only one.

    Raises
    ------
    TradewindError
        If the grid is unstructured, or has no cell in the region.
    """
    dataset = with_depths(dataset)
    variable = axes.choose_variable(dataset, variable, ())
    if on_density_layers(dataset, variable):
        raise TradewindError(
            "lies on density layers. Use its copy on depths, which usually has the grid label gr."
        )
    lat, lon = (axes.find_horizontal(dataset, variable, a) for a in ("latitude", "longitude"))
    if lat is None or lon is None or len({*lat.dims, *lon.dims}) != 2:
        raise TradewindError("its grid has no rows and columns. Use a regridded copy of this run.")
    lat, lon = xr.broadcast(lat.reset_coords(drop=True), lon.reset_coords(drop=True))
    inside = EQUATORIAL_BOX.contains(Grid(lat.values, lon.values))
    if not inside.any():
        raise TradewindError(
            f"has no cell in the {EQUATORIAL_BOX.name}. Use a field that covers it."
        )
    # Measured from the box's western edge, longitude does not jump at the date line.
    eastward = lon.copy(data=np.where(inside, (lon.values - EQUATORIAL_BOX.west) % 360, np.nan))
    along = {dim: eastward.mean(set(lon.dims) - {dim}).values for dim in lon.dims}
    # The columns are the dimension along which the mean longitude varies most.
    row, column = sorted(along, key=lambda dim: float(np.nanstd(along[dim])))
    kept = {dim: np.flatnonzero(~np.isnan(along[dim])) for dim in along}
    # Some grids have their seam, and columns that repeat at it, inside the Pacific.
    _, order = np.unique(along[column][kept[column]].round(4), return_index=True)
    indexers = {row: kept[row], column: kept[column][order]}
    for dim in set(dataset[variable].dims) - {row, column}:
        levels = axes.as_vertical(dataset[dim])
        if levels is not None and levels.name == "depth":
            indexers[dim] = np.flatnonzero(levels.values <= _MAX_DEPTH)
    return dataset.isel(indexers)


class _Options(Settings):
    equatorial: bool = False
    """Keep the upper equatorial Pacific only."""


class CMIP6(Recipe):
    """Reads one variable of one run, usually from the files that the CMIP6 search has located.

    Parameters
    ----------
    ingest
        The dataset's name and its source.
    """

    title = "CMIP6"
    licence = "CC BY 4.0, or CC0 for some models"
    citation = CITATION
    Options = _Options

    def __init__(self, ingest: Ingest) -> None:
        super().__init__(ingest)
        if ingest.located:  # the search has fetched their metadata and time axes already
            self.visit = "CMIP6 search"

    def fingerprint(self, file: File) -> str | None:
        """Use the URL of a store that is named for a version, because versions never change."""
        if re.search(r"://.*/v\d{8}/$", file.url):
            return digest(redact(file.url))
        return super().fingerprint(file)

    @contextmanager
    def open(self, path: str, name: str) -> Iterator[xr.Dataset]:
        if is_table(name):
            column, variable = self._column(), self.source.variable
            units = "K" if variable == "tas" else "W m-2"
            yield annual_series(path, column, units).rename({column: variable})
        else:
            with super().open(path, name) as dataset:
                yield dataset

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        if any(file.checksum and file_name(file.url) == name for file in self.ingest.located):
            self._confirm_stated_months(dataset, name)
        if self.options.equatorial:
            return cut_to_equatorial_pacific(dataset, self.source.variable)
        return dataset

    def _column(self) -> str:
        return str(self.source.variable)

    def _confirm_stated_months(self, dataset: xr.Dataset, name: str) -> None:
        """Check the dates in a name, by which ESGF's files (those with checksums) were chosen."""
        held = np.unique(held_times(dataset, self.source.variable, name).months)
        stated = stated_months(name)
        if not np.array_equal(held, stated):
            raise TradewindError(
                f"it holds {name_months(held)}, but its name says {name_months(stated)}. "
                "Add its version to `cmip6.exclude`."
            )


class _OwnOptions(_Options):
    name_in_files: str | None = None
    """The field's name in the files, if it is not the source's `variable`."""
    member: str | None = None
    """The label to pick if the files hold several members, unless `select` picks one."""


class OwnModel(CMIP6):
    """Reads one entry of `cmip6.runs`, and gives its field the name that CMIP6 would."""

    title = "A user's model"
    licence = Recipe.licence
    citation = Recipe.citation
    Options = _OwnOptions

    def _column(self) -> str:
        return str(self.options.name_in_files or self.source.variable)

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        dataset = with_dates(dataset)
        wanted, given = str(self.source.variable), self.options.name_in_files
        # An entry may give the CMIP6 name, and leave the field to be found by its usual names.
        if given == wanted and wanted not in map(str.lower, map(str, dataset)):
            given = None
        usual = [own for own, variable in CMIP6_NAMES.items() if variable == wanted]
        found = axes.choose_variable(dataset, given, (wanted, *usual))
        if not given and CMIP6_NAMES.get(found.lower(), wanted) != wanted:
            raise TradewindError(f"holds '{found}', which is not {wanted}. Correct the entry.")
        if found != wanted:
            dataset = dataset.drop_vars(wanted, errors="ignore").rename({found: wanted})
        axis = selection.member_coordinate(dataset[wanted])
        picked = selection.positions(dataset[wanted], self.source.select)
        if axis is not None and axis.size > 1 and axis.dims[0] not in picked:
            own = selection.positions(dataset[wanted], {"member": self.options.member})
            dataset = dataset.isel(own)
        return super().mend(dataset, name)


RECIPES = {"cmip6": CMIP6}
