"""Joining the stamps of several files into one ordered, complete time axis."""

from dataclasses import dataclass
from typing import Literal

import cftime
import numpy as np

from tradewind.climate.calendars import Years, month_starts, name_months, name_years
from tradewind.climate.time_axis import DAY, GREGORIAN, TimeAxis, gaps
from tradewind.errors import TradewindError

Frequency = Literal["yr", "mon", "day", "other"]
_EPOCH = "seconds since 1970-01-01"


@dataclass(frozen=True)
class Timeline:
    """For each step in order: its canonical stamp, and the file and position that hold it."""

    time: np.ndarray
    frequency: Frequency
    file: np.ndarray
    step: np.ndarray


def name_files(labels: list[str]) -> str:
    return labels[0] if len(labels) == 1 else f"{labels[0]} and {len(labels) - 1} more"


def join(
    stamps: list[TimeAxis], labels: list[str], years: Years | None = None, allow_gaps: bool = False
) -> Timeline:
    """Order the steps that fall in `years`, and refuse repeats and, by default, gaps.

    Months and years are stamped at their start in the proleptic Gregorian calendar, so that all
    sources align. Shorter steps keep their own calendar.
    """
    subject = name_files(labels)
    frequency = _frequency(stamps)
    file = np.concatenate([np.full(s.months.size, i) for i, s in enumerate(stamps)])
    step = np.concatenate([np.arange(s.months.size) for s in stamps])
    months = np.concatenate([s.months for s in stamps])
    keep = np.concatenate([s.months >= 0 if s.spans is None else s.spans > 0 for s in stamps])
    if years:
        keep &= (months // 12 >= years[0]) & (months // 12 <= years[1])
    if not keep.any():
        raise TradewindError(f"{subject}: no time step lies in the years asked for.")

    if frequency in ("yr", "mon"):
        stride = 12 if frequency == "yr" else 1
        ticks = months // stride * stride
        time = month_starts(ticks)
    else:
        ticks, time = _instants(stamps, frequency, subject)
    order = np.flatnonzero(keep)[np.argsort(ticks[keep], kind="stable")]
    ticks, time, file, step = ticks[order], time[order], file[order], step[order]

    distance = np.diff(ticks)
    if (distance == 0).any():
        at = int(np.argmin(distance))
        holders = " and ".join(dict.fromkeys(labels[i] for i in file[at : at + 2]))
        raise TradewindError(
            f"{holders}: {str(time[at])[:16]} occurs twice. "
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
        raise TradewindError(f"{subject}: the record lacks {missing}. Add the missing time steps.")
    return Timeline(time, frequency, file, step)


def _frequency(stamps: list[TimeAxis]) -> Frequency:
    stated = [s.spans for s in stamps if s.spans is not None]
    days = np.concatenate(stated) if stated else gaps(stamps)
    if not days.size:
        return "other"
    usual = np.sort(days)[(days.size - (0 if stated else 1)) // 2]
    # Some annual means of CMIP6 state bounds of only 168 days.
    if usual >= 150 if stated else usual >= 300 and all(map(_could_be_annual, stamps)):
        return "yr"
    if usual >= 25:
        return "mon"
    return "day" if 0.99 < usual < 1.01 else "other"


def _could_be_annual(stamps: TimeAxis) -> bool:
    """Annual means are stamped at the start, middle or end of their year; Marches are not."""
    month, day = stamps.months % 12 + 1, stamps.seconds // DAY + 1
    at_end = ((month == 1) & (day == 1)) | ((month == 12) & (day >= 30))
    return bool((at_end | (month == 6) | (month == 7)).all())


def _instants(
    stamps: list[TimeAxis], frequency: Frequency, subject: str
) -> tuple[np.ndarray, np.ndarray]:
    calendar, *others = sorted({s.calendar for s in stamps})
    if others:
        raise TradewindError(
            f"{subject}: days of the {calendar} and {others[0]} calendars cannot be joined. "
            "Give files of one run."
        )
    months, position = np.unique(np.concatenate([s.months for s in stamps]), return_inverse=True)
    starts = [cftime.datetime(m // 12, m % 12 + 1, 1, calendar=calendar) for m in months]
    ticks = cftime.date2num(starts, _EPOCH, calendar).astype(int)[position]
    ticks += np.concatenate([s.seconds for s in stamps])
    if frequency == "day":
        ticks -= ticks % DAY
    if calendar == GREGORIAN:
        return ticks, ticks.astype("datetime64[s]")
    return ticks, cftime.num2date(ticks, _EPOCH, calendar)
