"""Reading the inputs of `enso project`: a run, its reference, or a single map of warming."""

from typing import TypeVar

import numpy as np
import xarray as xr

from tradewind.climate import axes, windows
from tradewind.climate.calendars import Years, annual_means, monthly
from tradewind.climate.files import reading
from tradewind.climate.grids import check_map_size
from tradewind.climate.indices import sst_index
from tradewind.climate.members import Member, open_files
from tradewind.climate.monthly_reader import read_index, read_months
from tradewind.climate.quantities import SST_NAMES
from tradewind.climate.reader import Data, Selection, Stamps, read
from tradewind.enso import samples
from tradewind.enso.mean_state import on_basin, reference_mean
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError, about

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)
_MAX_WARMING = 18.0
"""A map whose mean exceeds this many K holds absolute temperatures rather than a warming."""


def read_pattern(member: Member, label: str, settings: EnsoSettings) -> xr.Dataset:
    """Read a single map of warming as a `mean_state` (lat, lon) in K.

    Parameters
    ----------
    member
        One member of the maps that `single_map` returned.
    label
        The input's name, for messages.
    settings
        The release's settings.
    """
    period = "{}-{}".format(*settings.reference)
    with about(label):
        field = read(member, grid="pacific").isel(time=0, drop=True)
        if field.attrs.get("units") != "degC" or field.mean() > _MAX_WARMING:
            raise TradewindError(
                f"a single map must be the warming in K since {period}. "
                "Subtract that period's mean, and set the units to K."
            )
        return _labelled(on_basin(field).to_dataset(), f"{period}, as given", field)


def read_run(
    member: Member,
    variable: str | None,
    settings: EnsoSettings,
    years: Years | None,
    given: xr.DataArray | None,
) -> xr.Dataset:
    """Read a run's `mean_state` and its own `amplitude` in each window, both in K.

    Parameters
    ----------
    member, variable
        The run, and the name of its SST if that is ambiguous.
    settings
        The release's settings, which give the index, the window and the reference period.
    years
        The run's own years to use as the reference period instead.
    given
        The result of `mean_of_run`, to subtract instead of any mean of this run.
    """
    field, label = read_months(member, variable, SST_NAMES, "pacific")
    with about(label):
        field = monthly(field)
        # Report a record shorter than one window before complaining about the reference period.
        windows.last_years(annual_means(field[:, 0, 0]).year.values, settings.window)
        reference = _mean(field, years or settings.reference, "its own") if given is None else given
        if abs(float(field[:12].mean() - reference.mean())) > _MAX_WARMING:
            raise TradewindError(
                "one of it and the reference run holds anomalies, and the other temperatures. "
                "Give both in the same form."
            )
    index = read_index(member, sst_index(settings.index), variable)[0]
    with about(label):
        pairs = samples.pairs(field, index, reference, settings.window)
        return _labelled(pairs, reference.attrs["reference"], field, reference)


def mean_of_run(
    run: Data,
    variable: str | None,
    select: Selection | None,
    stamps: Stamps | None,
    years: Years | None,
) -> xr.DataArray:
    """Read the mean SST (lat, lon) of a reference run on the Pacific grid, in degC.

    Parameters
    ----------
    run, variable, select, stamps
        As for `tradewind.convert`.
    years
        The first and last year. By default all complete years are used.
    """
    field, label = read_months(run, variable, SST_NAMES, "pacific", select=select, stamps=stamps)
    with about(label):
        field = monthly(field)
        complete = annual_means(field[:, 0, 0]).year.values
        if not complete.size:
            raise TradewindError("the reference run has no complete year. Give a longer record.")
        return _mean(field, years or (complete[0], complete[-1]), "the reference run's")


def _mean(field: xr.DataArray, years: Years, whose: str) -> xr.DataArray:
    try:
        mean = reference_mean(field, years)
    except TradewindError as error:
        raise TradewindError(
            f"{error} Set them with `--reference-years FIRST LAST`, or give a control with "
            "`--reference-run FILE`."
        ) from error
    return _labelled(mean, f"{whose} mean of {years[0]}-{years[1]}", field)


def _labelled(result: Labelled, reference: str, *inputs: xr.DataArray) -> Labelled:
    """Record what was subtracted, and whether any input is synthetic."""
    synthetic = {"synthetic": "true"} if any("synthetic" in x.attrs for x in inputs) else {}
    return result.assign_attrs(reference=reference, **synthetic)


def single_map(sst: Data, variable: str | None) -> tuple[str, xr.Dataset | None]:
    """Return the input's name for messages and, if it is a single map, that map with a date.

    Parameters
    ----------
    sst, variable
        As for `enso_project`.
    """
    with open_files(sst, variable, SST_NAMES) as ((label, dataset), *others), reading(label):
        return label, None if others else _with_date(dataset, variable)


def _with_date(dataset: xr.Dataset, variable: str | None) -> xr.Dataset | None:
    """Give a single map the form of an SST record. Return None if there are several times."""
    times = [time for name in dataset if (time := axes.find_time(dataset[name])) is not None]
    if any(time.size > 1 for time in times):
        return None
    dataset = dataset.squeeze(drop=True).drop_vars([t.name for t in times], errors="ignore")
    maps = dataset[[name for name in dataset if dataset[name].ndim >= 2]]
    # The coordinates of a curvilinear grid are two-dimensional too, and must get no date.
    names = [n for n in maps if str(n).lower() not in ("lat", "lon", "latitude", "longitude")]
    for name in names:
        check_map_size(sorted(maps[name].shape)[-2:])
    # The reader requires a time axis. Any date will do.
    date = np.array(["2000-01-15"], "datetime64[s]")
    dataset = dataset.assign({name: maps[name].expand_dims(time=date) for name in names})
    name = axes.choose_variable(dataset, variable, SST_NAMES)
    # Named `sst`, it is regridded as the training samples were, and never across the Americas.
    kept = dataset.drop_vars([other for other in names if other != name])
    return kept.rename({name: "sst"}).load()
