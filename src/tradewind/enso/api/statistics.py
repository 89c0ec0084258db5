"""`tradewind enso index`, `enso amplitude` and `enso events` as Python functions."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import (
    Years,
    climatology,
    month_numbers,
    monthly,
    require_years,
    select_years,
)
from tradewind.climate.indices import INDICES, Edges, SstIndex, chosen_index
from tradewind.climate.members import Member, map_members
from tradewind.climate.monthly_reader import index_names, read_index
from tradewind.climate.reader import Data, Selection, Stamps, open_record
from tradewind.diagnostics.enso_events import classify
from tradewind.enso.amplitude import amplitude, sampling_interval
from tradewind.errors import TradewindError, about
from tradewind.store.metadata import global_attributes
from tradewind.store.provenance import recorded

_Statistic = Callable[[xr.DataArray, str], xr.Dataset]
"""Takes one run's monthly index, and the index's name in prose."""


@recorded("sst")
def enso_index(
    sst: Data,
    variable: str | None = None,
    *,
    index: str | None = None,
    box: Edges | None = None,
    reference_years: Years | None = None,
    select: Selection | None = None,
    stamps: Stamps | None = None,
) -> xr.Dataset:
    r"""Compute the monthly series of an SST index, on the data's own grid.

    Parameters
    ----------
    sst
        Monthly or daily SST, as maps or as a ready series: an xarray object, or the paths, URLs or
        patterns of files. Maps in a dask array give a lazy result.
    variable
        The variable to read. By default it is found by the index's name or the usual names of SST.
    index
        "nino34" (the default), "nino3", "nino4", "relative-nino34", "atlantic-nino" or "iod".
    box
        In place of `index`, the south, north, west and east edges of a box, in degrees.
    reference_years
        The first and last year of the climatology that `anomaly` is taken from. By default all.
    select
        A label for each axis to pick along, such as ``{"member": "r2i1p1f1"}``.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.

    Returns
    -------
    xarray.Dataset
        `index` (time) in degC, and `anomaly` in K: the index minus the mean of its calendar month.
        An ensemble's have the axis `member` too, and each member has its own climatology.

    Raises
    ------
    TradewindError
        If the record cannot be read, or lacks a reference year.

    Notes
    -----
    With $T_i$ the SST of cell $i$ and $a_i$ its area within the box, the index is

    $$
    N(t) = \frac{\sum_i a_i T_i(t)}{\sum_i a_i}
    $$

    References
    ----------
    Trenberth (1997), The definition of El Nino, Bull. Amer. Meteor. Soc. 78, 2771-2777.

    Examples
    --------
    >>> nino3 = tradewind.enso_index("sst.nc", index="nino3")
    >>> nino3.anomaly.dims, nino3.anomaly.units
    (('time',), 'K')
    """
    years = validated("reference_years", reference_years)

    def statistic(series: xr.DataArray, label: str) -> xr.Dataset:
        months, reference = month_numbers(series), series
        if years:
            require_years(months, years, "the reference period")
            reference = select_years(series, years)
        about_index = {"long_name": label, "units": "degC", "frequency": "mon"}
        result = xr.Dataset({"index": ("time", series.values, about_index)}, {"time": series.time})
        if months.size >= 12:  # a shorter record has no climatology
            span = "-".join(map(str, years)) if years else "the whole record"
            about_anomaly = {"long_name": f"{label} anomaly from {span}", "units": "K"}
            anomaly = series.values - climatology(reference)[months % 12]
            result["anomaly"] = ("time", anomaly, about_anomaly | {"frequency": "mon"})
        return result

    return _of_members(statistic, "SST index", sst, variable, index, box, select, stamps, lazy=True)


@recorded("sst")
def enso_amplitude(
    sst: Data,
    variable: str | None = None,
    *,
    index: str | None = None,
    box: Edges | None = None,
    window: int = windows.LENGTH,
    select: Selection | None = None,
    stamps: Stamps | None = None,
) -> xr.Dataset:
    r"""Compute ENSO amplitude: the standard deviation of an SST index in each window of years.

    The index is averaged on the data's own grid. Each window's climatology and trend are removed.

    Parameters
    ----------
    sst
        Monthly or daily SST, as maps or as a ready series: an xarray object, or the paths, URLs or
        patterns of files. Maps in a dask array give a lazy result.
    variable
        The variable to read. By default it is found by the index's name or the usual names of SST.
    index
        "nino34" (the default), "nino3", "nino4", "relative-nino34", "atlantic-nino" or "iod".
    box
        In place of `index`, the south, north, west and east edges of a box, in degrees.
    window
        The years in a window, at least 10.
    select
        A label for each axis to pick along, such as ``{"member": "r2i1p1f1"}``.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.

    Returns
    -------
    xarray.Dataset
        `amplitude` (year) in K, where `year` is the last year of the window, and its 90% sampling
        interval from `amplitude_lower` to `amplitude_upper`. An ensemble's have the axis `member`
        too.

    Raises
    ------
    TradewindError
        If the record cannot be read, or has fewer consecutive complete years than a window.

    Notes
    -----
    In a window of $L$ years, let $N_{y,m}$ be the index in year $y$ and calendar month $m$, $c_m$
    its climatology, and $b$ its linear trend per year. The amplitude is

    $$
    A = \sqrt{\frac{1}{12 L} \sum_{y,m} \left( N_{y,m} - c_m - b (y - \bar{y}) \right)^2}
    $$

    References
    ----------
    Zhu et al. (2025), Nature Communications, doi:10.1038/s41467-025-63157-z.

    Examples
    --------
    >>> result = tradewind.enso_amplitude("sst.nc", index="nino3", window=20)
    >>> int(result.year[0])  # the record begins in 1870
    1889
    >>> result.amplitude.to_pandas().to_csv("nino3-amplitude.csv")
    """
    window = validated("window", window, windows.LENGTH)

    def statistic(series: xr.DataArray, label: str) -> xr.Dataset:
        values = amplitude(series, window, label).to_dataset()
        return values.merge(sampling_interval(series, window), join="exact")

    title = "ENSO amplitude"
    result = _of_members(statistic, title, sst, variable, index, box, select, stamps, lazy=True)
    return windows.describe(result, window)


@recorded("sst")
def enso_events(
    sst: Data,
    winters: Years | None = None,
    variable: str | None = None,
    *,
    index: str | None = None,
    box: Edges | None = None,
    select: Selection | None = None,
    stamps: Stamps | None = None,
) -> xr.Dataset:
    r"""Classify winters as El Nino, La Nina or neutral.

    An event is a winter whose smoothed, detrended November-January anomaly of the index lies beyond
    one standard deviation.

    Parameters
    ----------
    sst
        Monthly or daily SST, as maps or as a ready series: an xarray object, or the paths, URLs or
        patterns of files.
    winters
        The years of the first and last December. These winters also set the climatology, the trend
        and the threshold. By default all complete winters are used.
    variable
        The variable to read. By default it is found by the index's name or the usual names of SST.
    index
        "nino34" (the default), "nino3", "nino4", "relative-nino34", "atlantic-nino" or "iod".
    box
        In place of `index`, the south, north, west and east edges of a box, in degrees.
    select
        A label for each axis to pick along, such as ``{"member": "r2i1p1f1"}``.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.

    Returns
    -------
    xarray.Dataset
        `phase` (winter), which is 1 for El Nino, -1 for La Nina and otherwise 0, and the `index`
        and `threshold` behind it in K. `winter` is the year of the December. An ensemble's have the
        axis `member` too, and each member is classified by itself.

    Raises
    ------
    TradewindError
        If the record cannot be read, lacks one of the winters, or has too few of them.

    Notes
    -----
    Let $x_y$ be that anomaly in winter $y$, and $\sigma$ its standard deviation over the winters.
    The phase is the sign of $x_y$ in the winters with

    $$
    |x_y| > \sigma
    $$

    and 0 in all others.

    References
    ----------
    Deser et al. (2017), J. Climate 30, 5059-5082.

    Examples
    --------
    >>> events = tradewind.enso_events("sst.nc", winters=(1950, 2019))
    >>> el_nino = events.winter[events.phase == 1]
    >>> bool((events["index"].sel(winter=el_nino) > events.threshold).all())
    True
    """
    winters = validated("winters", winters)

    def statistic(series: xr.DataArray, label: str) -> xr.Dataset:
        result = classify(series, winters, label)
        described = {"long_name": "standard deviation of the index over the winters", "units": "K"}
        result["threshold"] = ((), result["index"].attrs["threshold"], described)
        return result.sel(winter=slice(*winters or (None,)))

    return _of_members(
        statistic, "ENSO events", sst, variable, index, box, select, stamps, lazy=False
    )


def validated(name: str, value: Any, default: Any = None) -> Any:
    """Validate an argument as the configuration would. The default needs no slow import for it.

    Parameters
    ----------
    name
        The parameter: `window`, `box`, `index`, or any other name for a pair of years.
    value, default
        What was given, and what the parameter is when it is left out.
    """
    if type(value) is type(default) and value == default:
        return value
    from pydantic import ValidationError, create_model

    from tradewind.settings import Period, Settings, WindowLength, problems

    kind, example = {
        "window": (WindowLength, "a number of years, such as 30"),
        "box": (Edges, "its south, north, west and east edges, such as -5 5 190 240"),
        "index": (str, "a name, such as nino3, or use `box`"),
    }.get(name, (Period, "two years, such as 1950 and 2000"))
    fields: dict[str, Any] = {name: (kind, ...)}
    try:
        return getattr(create_model(name, __base__=Settings, **fields)(**{name: value}), name)
    except ValidationError as error:
        raise TradewindError(f"{problems(error)}. Give {example}.") from error


def _of_members(
    statistic: _Statistic,
    title: str,
    sst: Data,
    variable: str | None,
    name: str | None,
    box: Edges | None,
    select: Selection | None,
    stamps: Stamps | None,
    lazy: bool,
) -> xr.Dataset:
    """Compute a statistic of each member's index, with one member in memory at a time."""
    index = chosen_index(validated("index", name), validated("box", box))
    asked = name is not None or box is not None

    def of_series(series: xr.DataArray, where: str) -> xr.Dataset:
        with about(where):
            label = _ready_label(series, index, asked) if "ready" in series.attrs else index.label
            result = statistic(series, label)
        notes = {k: v for k, v in series.attrs.items() if k in ("synthetic", "corrections")}
        return result.assign_attrs(notes, index=label)

    def of_member(member: Member) -> xr.Dataset:
        def compute() -> xr.Dataset:
            return of_series(*read_index(member, index, variable))

        is_dask = any(values.chunks for values in member.files[0][1].values())
        if lazy and is_dask and (stand_in := _stand_in(member, index, variable)):
            return _delayed(compute, of_series(*stand_in))
        return compute()

    result = map_members(of_member, sst, variable, select, index_names(index), stamps)
    return result.assign_attrs(global_attributes(title, "synthetic" in result.attrs))


def _ready_label(series: xr.DataArray, index: SstIndex, asked: bool) -> str:
    """Name a series that was read as it is. It cannot be turned into another index."""

    def plain(name: object) -> str:
        return re.sub(r"[^a-z0-9]", "", str(name).lower().replace("ñ", "n"))

    names = {plain(series.name), plain(series.attrs.get("long_name"))}
    known = [each for key, each in INDICES.items() if names & {plain(key), plain(each.label)}]
    # Naming the default asks for no more than leaving it out, unless the series is another index.
    asked = asked and (bool(known) or index != INDICES["nino34"])
    if asked and index not in known and plain(index.label) not in names:
        raise TradewindError(
            f"'{series.name}' is a ready series, and is not named as {index.label}. Give maps of "
            "SST, or leave out --index and --box to use the series as it is."
        )
    return known[0].label if known else str(series.attrs.get("long_name", series.name))


def _stand_in(
    member: Member, index: SstIndex, variable: str | None
) -> tuple[xr.DataArray, str] | None:
    """Return a made-up index with the months of a run's maps, and the run's name in messages."""
    with open_record(member, variable, preferred=index_names(index)) as record, about(record.label):
        if not (grid := record.headers[0].grid) or grid.points[0].size == 1:
            return None
        time = record.timeline.time
        values = np.sin(np.arange(time.size, dtype=float))
        return monthly(xr.DataArray(values, {"time": time}, attrs=record.attrs)), record.label


def _delayed(compute: Callable[[], xr.Dataset], like: xr.Dataset) -> xr.Dataset:
    """Return a dataset of the same shape as `like`, whose values are computed on demand."""
    import dask.array  # only dask input leads here

    task = dask.delayed(compute)()
    data = {
        name: dask.array.from_delayed(task[name].astype(like[name].dtype).data, v.shape, v.dtype)
        for name, v in like.items()
    }
    return like.copy(data=data)
