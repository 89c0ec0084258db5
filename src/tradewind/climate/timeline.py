"""Joining the time axes of several files into one that is ordered and complete."""

from dataclasses import dataclass, field, replace

import cftime
import numpy as np

from tradewind.climate.calendars import Years, month_starts, name_months, name_years
from tradewind.climate.stamps import Hint, settle
from tradewind.climate.time_axis import DAY, GREGORIAN, Frequency, Stamps, TimeAxis, frequency_of
from tradewind.errors import TradewindError, about
from tradewind.phrases import some

__all__ = ["Frequency", "Timeline", "join"]


@dataclass(frozen=True)
class Timeline:
    """For each step in order: its canonical time, its file, and its position in that file."""

    time: np.ndarray
    frequency: Frequency
    file: np.ndarray
    step: np.ndarray
    repeats: dict[tuple[int, int], list[tuple[int, int]]] = field(default_factory=dict)
    """For the file and position of a step, those of any others with the same date."""
    notes: frozenset[str] = frozenset()
    """A description of each correction that was made to the dates."""


def join(
    axes: list[TimeAxis],
    labels: list[str],
    years: Years | None = None,
    allow_gaps: bool = False,
    stamps: Stamps | None = None,
) -> Timeline:
    """Merge the time axes of a record's files, and infer its frequency.

    Months and years are labelled with their start in the proleptic Gregorian calendar, so that all
    sources align. Shorter steps keep their own calendar. Of steps with the same date, one is kept.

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
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if no file says.

    Raises
    ------
    TradewindError
        If the stamps are ambiguous, a step is missing, no step lies in `years`, or files of daily
        or shorter steps have different calendars.
    """
    label, frequency = some(labels, 1), frequency_of(axes)
    with about(label):
        axes, notes = settle(axes, stamps)
    file = np.concatenate([np.full(a.months.size, i) for i, a in enumerate(axes)])
    step = np.concatenate([np.arange(a.months.size) for a in axes])
    months = np.concatenate([a.months for a in axes])
    # Drop steps before year 0 or, where a file has time bounds, steps of zero length.
    keep = np.concatenate([a.months >= 0 if a.spans is None else a.spans > 0 for a in axes])
    if (months[~keep] >= 0).any():
        notes.add("a step with empty time bounds was dropped, and the rest dated by their bounds")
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
        calendar = _calendar(axes, label)
        if calendar == GREGORIAN and _lacks_leap_days(axes):
            calendar = "noleap"
            notes.add("days without 29 February were read in the noleap calendar")
        ticks = np.concatenate([replace(a, calendar=calendar).ticks for a in axes])
        if frequency == "day":
            ticks -= ticks % DAY
        time = _dates(ticks, calendar)
    order = np.flatnonzero(keep)[np.argsort(ticks[keep], kind="stable")]

    repeats: dict[tuple[int, int], list[tuple[int, int]]] = {}
    _, first, same = np.unique(ticks[order], return_index=True, return_inverse=True)
    for at in np.flatnonzero(first[same] != np.arange(order.size)):
        kept, repeated = order[first[same[at]]], order[at]
        repeats.setdefault((file[kept], step[kept]), []).append((file[repeated], step[repeated]))
    ticks, time, file, step = (each[order[first]] for each in (ticks, time, file, step))

    if frequency in ("yr", "mon"):
        absent = np.setdiff1d(np.arange(ticks[0], ticks[-1], stride), ticks)
        missing = name_years(absent // 12) if frequency == "yr" else name_months(absent)
    else:
        distance = np.diff(ticks)
        usual = DAY if frequency == "day" else distance.min(initial=2**62)
        holes = np.flatnonzero(distance > 1.5 * usual)
        missing = f"steps after {time[holes[0]]}" if holes.size else ""
    if missing and not allow_gaps:
        raise TradewindError(f"{label}: the record lacks {missing}. Add the missing time steps.")
    return Timeline(time, frequency, file, step, repeats, frozenset(notes))


def _calendar(axes: list[TimeAxis], label: str) -> str:
    calendars = {a.calendar for a in axes}
    # A stored copy may be noleap only because its Gregorian files lacked their leap days.
    if calendars == {GREGORIAN, "noleap"} and all(
        Hint.SETTLED in a.hints for a in axes if a.calendar == "noleap"
    ):
        return GREGORIAN
    calendar, *others = sorted(calendars)
    if others:
        raise TradewindError(
            f"{label}: days of the {calendar} and {others[0]} calendars cannot be joined. "
            "Give files of one run."
        )
    return calendar


def _lacks_leap_days(axes: list[TimeAxis]) -> bool:
    """Tell whether Gregorian days step over a 29 February, and never include one."""
    days = np.unique(np.concatenate([replace(a, calendar=GREGORIAN).ticks for a in axes]) // DAY)

    def is_leap_day(numbers: np.ndarray) -> np.ndarray:
        dates = numbers.astype("datetime64[D]")
        return (dates - dates.astype("datetime64[Y]")).astype(int) == 59 + 400 * (
            dates.astype("datetime64[M]").astype(int) % 12 != 1
        )

    # A record that ends on 28 February shows nothing, and nor does one of every fifth day.
    eves = days[1:-1][is_leap_day(days[1:-1] + 1) & (np.diff(days)[:-1] == 1)]
    starts_on_eve = days.size > 2 and is_leap_day(days[0] + 1) and days[2] - days[0] == 3
    return bool((eves.size or starts_on_eve) and not is_leap_day(days).any())


def _dates(ticks: np.ndarray, calendar: str) -> np.ndarray:
    if calendar == GREGORIAN:
        return ticks.astype("datetime64[s]")
    return cftime.num2date(ticks, "seconds since 1970-01-01", calendar)
