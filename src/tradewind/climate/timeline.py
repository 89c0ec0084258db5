"""Joining the time axes of several files into one that is ordered and complete."""

from dataclasses import dataclass
from typing import Literal

import cftime
import numpy as np

from tradewind.climate.calendars import Years, month_starts, name_months, name_years
from tradewind.climate.time_axis import DAY, GREGORIAN, TimeAxis, intervals
from tradewind.errors import TradewindError
from tradewind.phrases import some

Frequency = Literal["yr", "mon", "day", "other"]
_EPOCH = "seconds since 1970-01-01"


@dataclass(frozen=True)
class Timeline:
    """For each step in order: its canonical time, its file, and its position in that file."""

    time: np.ndarray
    frequency: Frequency
    file: np.ndarray
    step: np.ndarray


def join(
    axes: list[TimeAxis], labels: list[str], years: Years | None = None, allow_gaps: bool = False
) -> Timeline:
    """Merge the time axes of a record's files, and infer its frequency.

    Months and years are labelled with their start in the proleptic Gregorian calendar, so that all
    sources align. Shorter steps keep their own calendar.

    Parameters
    ----------
    axes
        One for each file, in any order.
    labels
        The name of each file, for error messages.
    years
        The first and last year to keep; by default all.
    allow_gaps
        Whether time steps may be missing.

    Raises
    ------
    TradewindError
        If a step occurs twice or is missing, no step lies in `years`, or files of daily or shorter
        steps have different calendars.
    """
    label = some(labels, 1)
    frequency = _frequency(axes)
    file = np.concatenate([np.full(a.months.size, i) for i, a in enumerate(axes)])
    step = np.concatenate([np.arange(a.months.size) for a in axes])
    months = np.concatenate([a.months for a in axes])
    # Drop steps before year 0 or, where a file has time bounds, steps of zero length.
    keep = np.concatenate([a.months >= 0 if a.spans is None else a.spans > 0 for a in axes])
    if years:
        keep &= (months // 12 >= years[0]) & (months // 12 <= years[1])
    if not keep.any():
        raise TradewindError(f"{label}: no time step lies in the years asked for.")

    if frequency in ("yr", "mon"):
        # A tick is an integer that orders the steps: months here, and seconds for shorter steps.
        stride = 12 if frequency == "yr" else 1
        ticks = months // stride * stride
        time = month_starts(ticks)
    else:
        ticks, time = _instants(axes, frequency, label)
    order = np.flatnonzero(keep)[np.argsort(ticks[keep], kind="stable")]
    ticks, time, file, step = ticks[order], time[order], file[order], step[order]

    distance = np.diff(ticks)
    if (distance == 0).any():
        at = int(np.argmin(distance))
        files = " and ".join(dict.fromkeys(labels[i] for i in file[at : at + 2]))
        raise TradewindError(
            f"{files}: {str(time[at])[:16]} occurs twice. "
            "Give one run of one variable, with each time step once."
        )
    if frequency in ("yr", "mon"):
        absent = np.setdiff1d(np.arange(ticks[0], ticks[-1], stride), ticks)
        missing = name_years(absent // 12) if frequency == "yr" else name_months(absent)
    else:
        usual = DAY if frequency == "day" else distance.min(initial=2**62)
        holes = np.flatnonzero(distance > 1.5 * usual)
        missing = f"steps after {time[holes[0]]}" if holes.size else ""
    if missing and not allow_gaps:
        raise TradewindError(f"{label}: the record lacks {missing}. Add the missing time steps.")
    return Timeline(time, frequency, file, step)


def _frequency(axes: list[TimeAxis]) -> Frequency:
    stated = [a.spans for a in axes if a.spans is not None]
    days = np.concatenate(stated) if stated else intervals(axes)
    if not days.size:
        return "other"
    # The median. Intervals between timestamps are lengthened by gaps, so take the lower one.
    usual = np.sort(days)[(days.size - (0 if stated else 1)) // 2]
    # Some annual means of CMIP6 state bounds of only 168 days.
    if usual >= 150 if stated else usual >= 300 and all(map(_could_be_annual, axes)):
        return "yr"
    if usual >= 25:
        return "mon"
    return "day" if 0.99 < usual < 1.01 else "other"


def _could_be_annual(axis: TimeAxis) -> bool:
    """Check that all times are at the start, middle or end of a year, unlike yearly Marches."""
    month, day = axis.months % 12 + 1, axis.seconds // DAY + 1
    at_end = ((month == 1) & (day == 1)) | ((month == 12) & (day >= 30))
    return bool((at_end | (month == 6) | (month == 7)).all())


def _instants(
    axes: list[TimeAxis], frequency: Frequency, label: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the seconds since 1970 and the date of each step that is shorter than a month."""
    calendar, *others = sorted({a.calendar for a in axes})
    if others:
        raise TradewindError(
            f"{label}: days of the {calendar} and {others[0]} calendars cannot be joined. "
            "Give files of one run."
        )
    # cftime is slow, so only the start of each distinct month goes through it.
    months, position = np.unique(np.concatenate([a.months for a in axes]), return_inverse=True)
    starts = [cftime.datetime(m // 12, m % 12 + 1, 1, calendar=calendar) for m in months]
    ticks = cftime.date2num(starts, _EPOCH, calendar).astype(int)[position]
    ticks += np.concatenate([a.seconds for a in axes])
    if frequency == "day":
        ticks -= ticks % DAY
    if calendar == GREGORIAN:
        return ticks, ticks.astype("datetime64[s]")
    return ticks, cftime.num2date(ticks, _EPOCH, calendar)
