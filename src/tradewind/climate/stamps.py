"""Deciding whether means without time bounds are stamped at the start or the end of their period.

A stamp of 1 February may mean February or, as CESM and ICON write it, January. Each file gives
hints, and the whole record is judged by them.
"""

import re
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.climate import axes
from tradewind.climate.calendars import name_month
from tradewind.climate.files import open_dataset
from tradewind.climate.time_axis import Frequency, Stamps, TimeAxis, decode, frequency_of
from tradewind.climate.time_units import DAY, GREGORIAN, Instants, epoch_month
from tradewind.errors import TradewindError
from tradewind.urls import file_name


class Hint(StrEnum):
    """What a file shows about its stamps."""

    SETTLED = "settled"
    """They lie in their periods for certain, and not even the user's word moves them."""
    START = "start"
    END = "end"
    LOST = "lost bounds"
    """The file had bounds, which means that they were needed."""
    MEAN = "mean"
    """`cell_methods` calls the values means over time."""
    FORECAST = "forecast"
    """The stamps count from the start of a forecast, and the first is not that start."""
    OWN_EPOCH = "own epoch"
    """The time units count from another date than the first stamp, unlike those of xarray."""
    EPOCH_BEFORE = "epoch before"
    """They count from one step before the first stamp, as they do from the start of a run."""


_FREQUENCIES: dict[Frequency, str] = {
    "yr": r"yr|year(ly|_1)?|annual|p1y|0001-00-00.*",
    "mon": r"mon(th(ly|_1)?)?|p1m|0000-01-00.*",
    "day": r"day(_1)?|daily|p1d|0000-00-01.*",
}
_NAMED_MONTH = re.compile(r"(?<![\d-])(\d{4})-?(0[1-9]|1[0-2])(?!\d|-\d\d(?!\d))")


def read_time_axis(dataset: xr.Dataset, name: str, time: xr.DataArray, label: str) -> TimeAxis:
    """Decode the time axis of a file's variable, with all the hints that the file gives.

    Parameters
    ----------
    dataset
        The file's contents.
    name
        The variable's name.
    time
        Its time coordinate.
    label
        The file's path or URL, whose name may say which months it holds.
    """
    field, bounds = dataset[name], axes.find_time_bounds(dataset, time)
    axis = decode(time, bounds)
    said = [field.attrs.get("frequency"), time.attrs.get("avg_period")]
    said += [dataset.attrs.get(key) for key in ("frequency", "time_period_freq")]
    stated = (
        f
        for text in said
        for f, words in _FREQUENCIES.items()
        if re.fullmatch(words, str(text).lower())
    )
    axis = replace(axis, stated=next(stated, None))
    if axis.spans is not None:
        return axis
    hints = set(axis.hints)
    if bounds is None and axes.attribute(time, "bounds"):
        hints.add(_from_source_file(time, axis) or Hint.LOST)
    if re.search(r"time\w*:\s*(\w+:\s*)*(mean|average)", axes.attribute(field, "cell_methods")):
        hints.add(Hint.MEAN)
    first = int(axis.months.min())
    if (epoch := epoch_month(axes.attribute(time, "units"))) not in (None, first):
        hints.add(Hint.OWN_EPOCH)
        if epoch == first - (12 if frequency_of([axis]) == "yr" else 1):
            hints.add(Hint.EPOCH_BEFORE)
    if not hints & {Hint.START, Hint.END}:
        hints |= _from_conventions(dataset, field, time, axis, hints)
    if not hints & {Hint.START, Hint.END} and (named := _NAMED_MONTH.search(file_name(label))):
        month = int(named[1]) * 12 + int(named[2]) - 1
        # A file that was cut by its stamps may have been named after them too.
        if month == first and Hint.LOST not in hints:
            hints.add(Hint.START)
        elif month == first - 1 and (axis.seconds < DAY).all() and _is_monthly(axis):
            hints.add(Hint.END)
    return replace(axis, hints=frozenset(hints))


def _is_monthly(axis: TimeAxis) -> bool:
    return bool((np.diff(np.sort(axis.months)) == 1).all())


def _from_source_file(time: xr.DataArray, axis: TimeAxis) -> Hint | None:
    """Look the lost bounds up in the file that xarray opened: a DataArray cannot hold them."""
    # xarray drops a coordinate's `source` when its values are changed.
    source = time.encoding.get("source")
    if not source or time.dtype.kind not in "MO" or not Path(source).exists():
        return None
    with suppress(TradewindError, OSError, KeyError), open_dataset(source) as dataset:
        original = dataset[time.name]
        stamps, placed = (
            decode(original),
            decode(original, axes.find_time_bounds(dataset, original)),
        )
        if placed.spans is not None and np.isin(axis.ticks, stamps.ticks).all():
            earlier = (stamps.ticks - placed.ticks) / DAY > 0.45 * placed.spans
            return Hint.END if earlier.mean() > 0.5 else Hint.START
    return None


def _from_conventions(
    dataset: xr.Dataset, field: xr.DataArray, time: xr.DataArray, axis: TimeAxis, hints: set[str]
) -> set[str]:
    """Recognise the producers whose habits are known, and forecasts."""
    if "avg_period" in time.attrs:  # NOAA
        return {Hint.SETTLED}
    # CAM repeats its stamps as numbers. If the two still agree, nobody has moved the stamps.
    if "date" in dataset.variables and "current date" in axes.attribute(dataset.date, "long_name"):
        year, month = np.divmod(axis.months, 12)
        dates = year * 10_000 + month * 100 + axis.seconds // DAY + 101
        is_mean = Hint.MEAN in hints or frequency_of([axis]) in ("mon", "yr")
        if is_mean and np.array_equal(dates, dataset.date.values.reshape(-1)):
            return {Hint.END}
    from_grib = any(str(key).startswith("GRIB_") for key in field.attrs)
    start = axes.find_start(field, time)
    if start is not None and frequency_of([axis]) in ("mon", "yr"):
        lead = axis.months.min() - decode(start).months.min()
        if lead == 1 and (from_grib or Hint.MEAN in hints):
            return {Hint.END}
        return {Hint.FORECAST if lead else Hint.START}
    ours = "frequency" in field.attrs and time.attrs.get("standard_name") == "time"
    if (ours or from_grib) and Hint.LOST not in hints:
        return {Hint.START}
    return set()


def settle(
    time_axes: list[TimeAxis], stamps: Stamps | None = None
) -> tuple[list[TimeAxis], set[str]]:
    """Move the stamps of a record's means into the periods that they describe.

    Parameters
    ----------
    time_axes
        One for each file, from `read_time_axis`.
    stamps
        What the user says. It applies to the files that have no usable bounds.

    Returns
    -------
    axes
        The corrected axes.
    notes
        A description of the correction, if the user did not ask for it.

    Raises
    ------
    TradewindError
        If the stamps may well be at the end, but the hints do not prove it.
    """
    frequency = frequency_of(time_axes)
    free = [a for a in time_axes if a.spans is None and Hint.SETTLED not in a.hints]
    if stamps:
        at_end = free if stamps == "end" else []
    else:
        free = [a for a in free if _on_boundaries(a, frequency)]
        at_end = [a for a in free if Hint.END in a.hints]
        doubtful = [a for a in free if not a.hints & {Hint.START, Hint.END}]
        if doubtful and _judge(doubtful, time_axes, frequency) == "end":
            at_end += doubtful
    if not at_end:
        return time_axes, set()
    steps = np.diff(np.unique(np.concatenate([a.ticks for a in at_end])))
    half_step = int(steps.min()) // 2 if steps.size else 1
    moved = {id(a): _moved_back(a, frequency, half_step) for a in at_end}
    notes = set() if stamps else {"means stamped at their end were dated by their period"}
    return [moved.get(id(a), a) for a in time_axes], notes


def _on_boundaries(axis: TimeAxis, frequency: Frequency) -> bool:
    """Tell whether all stamps lie between two periods, so that they could belong to either."""
    if frequency == "day":
        return not (axis.seconds % DAY).any()
    if frequency == "other" and axis.months.size > 1:
        return False
    return bool((axis.seconds < DAY).all() and (frequency != "yr" or not (axis.months % 12).any()))


def _moved_back(axis: TimeAxis, frequency: Frequency, half_step: int) -> TimeAxis:
    if frequency in ("mon", "yr"):
        return replace(axis, months=axis.months - (axis.seconds < DAY))
    months, seconds, _ = Instants.at(axis.ticks - half_step, axis.calendar)
    return replace(axis, months=months, seconds=seconds)


def _judge(doubtful: list[TimeAxis], record: list[TimeAxis], frequency: Frequency) -> Stamps:
    """Decide from the hints of the doubtful files and the span of the whole record, or refuse."""
    hints = set().union(*(axis.hints for axis in doubtful))
    first, last = min(record, key=lambda a: a.ticks.min()), max(record, key=lambda a: a.ticks.max())
    begins, ends = int(first.months.min()), int(last.months.max())
    model_calendar = doubtful[0].calendar != GREGORIAN
    is_mean = bool(hints & {Hint.LOST, Hint.MEAN})
    from_run_start = Hint.EPOCH_BEFORE in first.hints
    if frequency == "day":
        days = [
            a.seconds[pick(a.ticks)] // DAY for a, pick in ((first, np.argmin), (last, np.argmax))
        ]
        shifted_years = (begins % 12, ends % 12, *days) == (0, 0, 1, 0)
        if shifted_years and is_mean:
            return "end"
        suspect = Hint.LOST in hints and model_calendar
    else:
        # Whole years that are stamped at their end run from February to January.
        last_months = {ends % 12, int(first.months.max()) % 12 if first.months.size > 1 else None}
        shifted_years = frequency == "mon" and begins % 12 == 1 and 0 in last_months
        if shifted_years and is_mean and (model_calendar or from_run_start):
            return "end"
        if frequency == "yr":
            odd_start = from_run_start
        else:
            odd_start = begins % 12 == 1 and (model_calendar or from_run_start)
            odd_start |= Hint.MEAN in hints and begins % 12 != 0
        from_model = Hint.MEAN in hints and model_calendar and Hint.OWN_EPOCH in first.hints
        lost = bool(hints & {Hint.LOST, Hint.FORECAST})
        suspect = shifted_years or odd_start or from_model or lost
    if suspect:
        period = {"yr": "year", "day": "day"}.get(frequency, "month")
        raise TradewindError(
            f"its stamps, from {name_month(begins)} on, lie between two {period}s and have no "
            "usable time bounds, as when a model stamps each mean at its end. Say where they are "
            "with --stamps start|end, or `stamps` in Python and in a source."
        )
    return "start"
