"""Giving a file's variables their dates and depths, where the file keeps those somewhere else."""

import re

import numpy as np
import xarray as xr

from tradewind.climate import axes
from tradewind.climate.time_axis import decode
from tradewind.climate.time_units import Instants, is_dated, unit_length

_DATE_VARIABLES = ("valid_time", "time_centered", "time_instant", "time", "times", "xtime")
_LEAD_NAMES = ("lead_time", "leadtime", "step", "prediction_timedelta")
_LEAD_AXES = (*_LEAD_NAMES, "lead", "l", "forecast_period", "time", "forecastmonth")


def with_dates(dataset: xr.Dataset) -> xr.Dataset:
    """Return a dataset whose dates are a coordinate. One that is in order is returned as it is.

    The dates may be in a plain variable, as in NEMO, WRF and MPAS; or be the sum of a forecast's
    start and its lead times; or be split into the axes `year` and `month`.

    Parameters
    ----------
    dataset
        The file's contents, with times decoded or not.
    """
    plain = [
        name
        for name, variable in dataset.data_vars.items()
        if (str(name).lower() in _DATE_VARIABLES or name == "xtime_startMonthly")
        and variable.ndim <= 2
        and axes.holds_dates(variable)
    ]
    dataset = dataset.set_coords(plain) if plain else dataset
    if "valid_time" in dataset.coords:
        return dataset
    dated = [c for c in dataset.coords.values() if axes.holds_dates(c)]
    if {"year", "month"} <= dataset.coords.keys() and not dated and _are_months(dataset.month):
        months = dataset.year.variable * 12 + dataset.month.variable - 1
        middles = Instants(months.values.astype(int), np.array(14 * 86_400))
        return _assign(dataset, months, middles)
    for name, lead in dataset.coords.items():
        is_lead = str(name).lower() in (_LEAD_AXES if lead.ndim else _LEAD_NAMES)
        is_covered = lead.ndim and any(set(lead.dims) <= set(c.dims) for c in dated)
        starts = [c for c in dated if str(c.name).lower() in axes.START_NAMES]
        if is_lead and starts and not is_covered and (elapsed := _elapsed(lead)):
            return _add_lead(dataset, starts[0], *elapsed)
    return dataset


def _are_months(month: xr.DataArray) -> bool:
    return month.dtype.kind in "fiu" and bool(month.isin(range(1, 13)).all())


def _elapsed(lead: xr.DataArray) -> tuple[xr.Variable, bool] | None:
    """Return lead times in months or in seconds, and whether they are in months."""
    variable, units = lead.variable.to_base_variable(), axes.attribute(lead, "units")
    if lead.dtype.kind == "m":
        return variable / np.timedelta64(1, "s"), False
    if str(lead.name).lower() == "forecastmonth":  # the CDS calls the starting month 1
        return variable - 0.5, True
    if lead.dtype.kind in "fiu" and not is_dated(units) and (length := unit_length(units)):
        return variable * float(length[0] or length[1]), bool(length[0])
    return None


def _add_lead(
    dataset: xr.Dataset, start: xr.DataArray, lead: xr.Variable, in_months: bool
) -> xr.Dataset:
    axis = decode(start)
    counts = (axis.months if in_months else axis.ticks).reshape(start.shape)
    total = xr.Variable(start.dims, counts) + lead
    if in_months:
        months, share = np.divmod(total.values, 1)
        dates = Instants(months.astype(int), (share * 28 * 86_400).astype(int), axis.calendar)
    else:
        dates = Instants.at(np.rint(total.values).astype(int), axis.calendar)
    return _assign(dataset, total, dates)


def _assign(dataset: xr.Dataset, like: xr.Variable, dates: Instants) -> xr.Dataset:
    attrs = {"units": "seconds since 1970-01-01", "calendar": dates.calendar}
    return dataset.assign_coords(valid_time=(like.dims, dates.ticks, attrs))


def with_depths(dataset: xr.Dataset) -> xr.Dataset:
    """Label an ocean's sigma-over-z axis, as MIROC has, with its depths in m.

    The depths are those of the open ocean at rest. Other datasets are returned unchanged.

    Parameters
    ----------
    dataset
        The file's contents.
    """
    for name, axis in dataset.coords.variables.items():
        kind = axes.attribute(axis, "standard_name")
        if axis.dims != (name,) or not kind.startswith("ocean_sigma_z"):
            continue
        stated = axis.attrs.get("formula_terms", axis.encoding.get("formula_terms", ""))
        terms = dict(re.findall(r"(\w+):\s*(\w+)", stated))
        zlev, sigma, depth_c = (
            dataset.variables.get(terms.get(term, term)) for term in ("zlev", "sigma", "depth_c")
        )
        if zlev is None or zlev.dims != axis.dims:
            continue
        depth = abs(zlev.values.astype(float))  # files differ in its sign
        # CF lets `zlev` be missing in the upper layers, which follow `sigma`.
        unknown = ~(depth < 1e5) | ((depth == 0) & (np.count_nonzero(depth == 0) > 1))
        if unknown.any():
            if sigma is None or depth_c is None:
                continue
            depth[unknown] = abs(sigma.values * depth_c.values)[unknown]
        attrs = {"units": "m", "standard_name": "depth", "positive": "down"}
        return dataset.assign_coords({name: (name, depth, attrs)})
    return dataset
