"""The runs that `cmip6.runs` lists: a user's own model, in files and variables of any name."""

import re
from functools import partial

import xarray as xr

from tradewind.climate import axes, quantities
from tradewind.climate.files import open_dataset, reading
from tradewind.climate.layouts import with_dates
from tradewind.cmip6 import OwnRun, Request, Run
from tradewind.errors import TradewindError, about
from tradewind.redaction import redact
from tradewind.store.root import Root
from tradewind.urls import file_name
from tradewind_recipes.cmip6 import archive
from tradewind_recipes.cmip6.offers import Offer, Place, read_contents
from tradewind_recipes.sources.cmip6 import CMIP6_NAMES, FLUXES, is_table
from tradewind_recipes.staging import NETCDF_LOCK


def search(entries: tuple[OwnRun, ...], request: Request, root: Root) -> list[Offer]:
    """List the requested runs among the entries.

    Parameters
    ----------
    entries
        The setting `cmip6.runs`.
    request
        The models, experiments and variables to look for.
    root
        The root that caches the files' time coverage.

    Raises
    ------
    TradewindError
        If an entry's files are missing, it is not clear what they hold, or two entries are one run.
    """
    offers: dict[Run, Offer] = {}
    for entry in entries:
        if entry.model not in request.models or entry.experiment not in request.experiments:
            continue
        with about(f"`cmip6.runs`, {entry.model}/{entry.experiment}/{entry.member}"):
            urls = [url for url in archive.list_files(entry.files) if _is_listed(url, entry)]
            if not urls:
                raise TradewindError("its folder holds no NetCDF, Zarr or CSV. Check the path.")
            for variable in _cmip6_names(entry, urls[0], request):
                run = Run(entry.model, entry.experiment, entry.member, variable)
                if run in offers:
                    raise TradewindError(
                        f"two entries give {variable}. List the files of one run in one entry."
                    )
                grid = "table" if is_table(file_name(urls[0])) else "gn"
                contents = partial(read_contents, urls, run, root, entry)
                offers[run] = Offer(run, grid, 0, Place.ARCHIVE, contents, entry=entry)
    return [offer for run, offer in offers.items() if request.includes(run)]


def _is_listed(url: str, entry: OwnRun) -> bool:
    """Whether a file belongs to the run. Of a folder, only the data files do."""
    in_folder = any(url.startswith(f"{place.rstrip('/')}/") for place in entry.files)
    return archive.holds_data(url) or not in_folder


def _cmip6_names(entry: OwnRun, url: str, request: Request) -> tuple[str, ...]:
    """Return what an entry's variable stands for. A file is opened only if its name cannot say."""
    known = entry.stands_for or CMIP6_NAMES.get((entry.variable or "").lower())
    if is_table(file_name(url)):
        # A table must never be chosen where maps are wanted.
        named = known or entry.variable
        if not named or named in CMIP6_NAMES:
            return tuple(name for name in (*FLUXES, *request.means) if named in (None, name))
        raise _unclear(named)
    # CMIP6's `ts` is plain, but CESM's `TS` is as often meant as SST or as air temperature.
    if known or entry.variable == "ts":
        return (known or "ts",)
    with reading(redact(url)), NETCDF_LOCK, open_dataset(url) as dataset:
        field = dataset[axes.choose_variable(with_dates(dataset), entry.variable, ())]
        names = (str(field.name).lower(), axes.attribute(field, "standard_name"))
        if known := next((CMIP6_NAMES[name] for name in names if name in CMIP6_NAMES), None):
            return (known,)
        if dataset.attrs.get("variable_id") == field.name:
            return (str(field.name),)
        if _is_sst(field):
            return ("tos",)
    raise _unclear(str(field.name))


def _unclear(name: str) -> TradewindError:
    return TradewindError(
        f"it is not clear which CMIP6 variable '{name}' is. Add `stands_for`, such as "
        "`stands_for: tos` for sea surface temperature or `tas` for air temperature."
    )


def _is_sst(field: xr.DataArray) -> bool:
    quantity = quantities.identify(field)
    named = "sst" in re.split(r"[^a-z]+", f"{field.name} {field.attrs.get('long_name')}".lower())
    return quantity == quantities.SST or (named and quantity == quantities.TEMPERATURE)
