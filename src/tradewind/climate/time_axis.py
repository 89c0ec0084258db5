"""Decoding the time coordinate of one file, and placing each step within its bounds."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr

from tradewind.climate.time_units import DAY, GREGORIAN, Instants, instants
from tradewind.errors import TradewindError

__all__ = ["DAY", "GREGORIAN", "Frequency", "Stamps", "TimeAxis", "decode", "frequency_of"]

Frequency = Literal["yr", "mon", "day", "other"]
Stamps = Literal["start", "end"]
"""Where in its period a mean is stamped."""


@dataclass(frozen=True)
class TimeAxis:
    """The middle of each time step, in a form that compares across calendars."""

    months: np.ndarray
    """Months since January of year 0."""
    seconds: np.ndarray
    """Seconds since the start of that month."""
    calendar: str = GREGORIAN
    spans: np.ndarray | None = None
    """Length of each step in days, where the file states it."""
    hints: frozenset[str] = frozenset()
    """What the file shows about stamps that no bounds place. `stamps.Hint` lists the kinds."""
    stated: Frequency | None = None
    """The frequency that the file's attributes state."""

    @property
    def ticks(self) -> np.ndarray:
        """Seconds since 1970-01-01, counted in the axis's own calendar."""
        return Instants(self.months, self.seconds, self.calendar).ticks


def decode(time: xr.DataArray, bounds: xr.DataArray | None = None) -> TimeAxis:
    """Read a time coordinate, whether or not xarray has decoded it.

    Parameters
    ----------
    time
        Dates, CF times, decimal years, or numbers such as 185001 and 18500116.
    bounds
        The start and end of each step. If they fit the timestamps, their midpoints are used
        instead, because some models label a mean with the end of its period.

    Raises
    ------
    TradewindError
        If the values are missing or are not dates.
    """
    name = str(time.name)
    if not _is_complete(time.values):
        raise TradewindError(f"its time axis '{name}' has missing values. Correct the file.")
    axis = TimeAxis(*instants(time.values.reshape(-1), time.attrs, name))
    if bounds is None or bounds.size != 2 * time.size:
        return axis
    edges = bounds.transpose(*time.dims, ...).values.reshape(-1, 2)
    if not _is_complete(edges):
        return replace(axis, hints=frozenset({"lost bounds"}))
    try:
        attrs = time.encoding | time.attrs | bounds.attrs
        low, high = np.sort([instants(edge, attrs, name).ticks for edge in edges.T], axis=0)
    except TradewindError:  # bounds that are no dates say as little as lost ones
        return replace(axis, hints=frozenset({"lost bounds"}))
    return _within_bounds(axis, low, high)


def _is_complete(values: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        return bool((abs(values) < 1e19).all())  # false for NaN, and for undeclared fill values
    return not xr.Variable("step", values.reshape(-1)).isnull().any()


def _within_bounds(axis: TimeAxis, low: np.ndarray, high: np.ndarray) -> TimeAxis:
    """Move the stamps to the middle of their bounds, or else note what the bounds suggest."""
    stamps, spans = axis.ticks, (high - low) / DAY
    if not spans.any():
        return axis
    middles = Instants.at((low + high) // 2, axis.calendar)
    spacing = np.diff(np.unique(stamps)) / DAY
    overlapping = spacing.size and np.median(spans) > 1.5 * np.median(spacing)
    # Some tools make bounds up from each stamp and the one before, which leaves the first empty.
    # Whole years that would lose a month that way were stamped at the start.
    whole_years = axis.months[0] % 12 == 0 and axis.months[-1] % 12 == 11
    if not spans[0] and whole_years and 27 < np.median(spans) < 32 and not axis.seconds.any():
        return replace(axis, hints=frozenset({"start"}))
    if not overlapping and ((low <= stamps) & (stamps <= high)).all():
        return TimeAxis(*middles, spans)
    if overlapping:
        hint = "lost bounds"
    elif np.mean(stamps == high) > 0.5:
        hint = "end"
    else:
        hint = "start" if np.mean(middles.months == axis.months) > 0.5 else "lost bounds"
    return replace(axis, hints=frozenset({hint}))


def frequency_of(axes: list[TimeAxis]) -> Frequency:
    """Infer a record's frequency from the spacing of its stamps, their bounds and its attributes.

    Parameters
    ----------
    axes
        The time axes of a record's files, in any order.
    """
    # Months count as 31 days here, so that files of different calendars can be compared.
    days = np.diff(np.unique(np.concatenate([a.months * 31.0 + a.seconds / DAY for a in axes])))
    # The median. Intervals between timestamps are lengthened by gaps, so take the lower one.
    spacing = np.sort(days)[(days.size - 1) // 2] if days.size else 0
    annual = spacing >= 300 and all(map(_could_be_annual, axes))
    if bounded := [a.spans for a in axes if a.spans is not None]:
        spans = np.sort(np.concatenate(bounded))
        span = spans[spans.size // 2]
        # Some annual means of CMIP6 state bounds of only 168 days.
        if span >= 25:
            return "yr" if span >= 150 else "mon"
        # Bounds that are far shorter than a regular step, such as a day in each month, are wrong.
        if days.size and not (annual or 27 <= spacing <= 35 or 0.99 < spacing < 1.01):
            spacing = span
        elif not days.size:
            return axes[0].stated or ("day" if 0.99 < span < 1.01 else "other")
    if not spacing:
        return axes[0].stated or "other"
    if spacing >= 25:
        return "yr" if annual else "mon"
    return "day" if 0.99 < spacing < 1.01 else "other"


def _could_be_annual(axis: TimeAxis) -> bool:
    """Check that all times are at the start, middle or end of a year, unlike yearly Marches."""
    month, day = axis.months % 12 + 1, axis.seconds // DAY + 1
    at_end = ((month == 1) & (day == 1)) | ((month == 12) & (day >= 30))
    return bool((at_end | (month == 6) | (month == 7)).all())
