"""Daily anomalies from a smooth, periodic climatology, and the threshold that they set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tradewind.climate.calendars import Years, name_years
from tradewind.diagnostics.blocking.days import WINTER, Block, Days, Season, UnsuitableRecordError
from tradewind.diagnostics.blocking.settings import BlockingSettings

_PAPERS_YEARS = (1980, 2009)
_BAND = (50, 80)


@dataclass(frozen=True, eq=False)
class Anomalies:
    """Days less their climatology, then smoothed. Without a climatology, the days as they are."""

    days: Days
    climatology: np.ndarray | None = None
    """One map for each day of the year."""
    years: Years | None = None
    """The climatology's."""
    smoothing_days: int = 1

    @classmethod
    def of(cls, heights: Days, settings: BlockingSettings) -> "Anomalies":
        years = _climatology_years(heights, settings.climatology)
        maps = _climatology(heights, years, settings.window_days)
        return cls(heights, maps, years, settings.smoothing_days)

    def blocks(self, wanted: np.ndarray | None = None) -> Iterator[Block]:
        """The `wanted` days, and perhaps others. No running mean reaches across a gap."""
        if self.climatology is None:
            yield from self.days.blocks(wanted)
            return
        if wanted is not None:
            lags = range(self.smoothing_days)
            wanted = np.logical_or.reduce([np.roll(wanted, -lag) for lag in lags])
        slots, numbers = _slots(self.days), self.days.numbers
        recent: list[np.ndarray] = []
        last = None
        for steps, heights in self.days.blocks(wanted):
            means = np.empty_like(heights)
            for mean, height, slot, day in zip(
                means, heights, slots[steps], numbers[steps], strict=True
            ):
                before = recent if last == day - 1 else []
                recent = [*before, height - self.climatology[slot]][-self.smoothing_days :]
                np.divide(sum(recent[1:], recent[0]), len(recent), out=mean)
                last = day
            yield steps, means

    def threshold(self, percentile: float) -> float:
        """The plain mean, over points from 50 to 80N, of each one's percentile of DJF days.

        A field that does not reach that band takes 50 to 80S and JJA. Points with a gap are left
        out. Only the days above the percentile are held, so the result is exact in little memory.
        """
        rows, season = _storm_track(self.days)
        wanted = season.holds(self.days)
        rank = (wanted.sum() - 1) * percentile / 100
        keep = int(wanted.sum()) - int(rank)
        room = keep + max(keep, 64)
        top = np.empty((rows.sum() * self.days.grid.lon.size, room), np.float32)
        held = 0
        for steps, maps in self.blocks(wanted):
            for day in np.flatnonzero(wanted[steps]):
                if held == room:
                    top.partition(room - keep, axis=1)
                    top[:, :keep], held = top[:, -keep:], keep
                top[:, held], held = maps[day, rows].ravel(), held + 1
        top = top[:, :held]
        top.sort(axis=1)
        low, high = top[~np.isnan(top[:, -1])][:, [-keep, min(1 - keep, -1)]].astype(float).T
        level = float(np.mean(low + (high - low) * (rank % 1))) if low.size else 0.0
        if level < 1:
            raise UnsuitableRecordError(
                f"its {season.name} anomalies from 50 to 80 degrees are missing or hardly vary, "
                "so they set no threshold. Give one with --threshold."
            )
        return level


def _storm_track(days: Days) -> tuple[np.ndarray, Season]:
    for sign, season in ((1, WINTER), (-1, Season.named("JJA"))):
        lat = sign * days.grid.lat
        if (rows := (lat >= _BAND[0]) & (lat <= _BAND[1])).any():
            if season.holds(days).sum() < 28:
                raise UnsuitableRecordError(
                    f"the record holds under a month of {season.name} days, which set the "
                    "threshold. Add them, or give one with --threshold."
                )
            return rows, season
    raise UnsuitableRecordError(
        "the field does not reach 50 to 80 degrees, where the threshold is set. "
        "Give one with --threshold."
    )


def _climatology_years(days: Days, asked: Years | None) -> Years:
    held = np.unique(days.months // 12)
    first, last = asked or _PAPERS_YEARS
    absent = np.setdiff1d(np.arange(first, last + 1), held)
    if asked and absent.size:
        raise UnsuitableRecordError(
            f"the record lacks {name_years(absent)}, but the climatology is {first}-{last}. "
            "Give a longer record, or set other years."
        )
    if days.numbers[-1] - days.numbers[0] + 1 < 360:
        raise UnsuitableRecordError(
            f"{days.time.size} days are too few for a climatology. Give several years, "
            "or anomalies with --anomaly."
        )
    return (int(held[0]), int(held[-1])) if absent.size else (first, last)


def _slots(days: Days) -> np.ndarray:
    return days.time.dt.dayofyear.values - 1


def _climatology(days: Days, years: Years, window: int) -> np.ndarray:
    slots, length = _slots(days), 360 if days.time.dt.calendar == "360_day" else 365
    wanted = (days.months // 12 >= years[0]) & (days.months // 12 <= years[1])
    counts = np.bincount(slots[wanted], minlength=max(length, slots.max() + 1))
    sums = np.zeros((counts.size, *days.grid.shape), np.float32)
    gaps = np.zeros(sums.shape, np.uint16)
    origin = None  # sums of departures from it keep their precision in float32
    for steps, maps in days.blocks(wanted):
        if origin is None:
            origin = np.nan_to_num(maps[0], nan=np.nanmax(maps[0])).round()
        for slot, departure in zip(slots[steps], maps - origin, strict=True):
            if np.isnan(departure.min()):
                gaps[slot] += np.isnan(departure)
                departure = np.nan_to_num(departure)
            sums[slot] += departure
    assert origin is not None
    smoother, seen = _smoother(counts, window), counts > 0
    if unknown := np.isnan(smoother[slots, 0]).sum():
        raise UnsuitableRecordError(
            f"{unknown} days lie in a season that {years[0]}-{years[1]} lack. "
            "Set other years for the climatology."
        )
    smoother = (smoother[:, seen] * counts[seen]).astype(np.float32)
    for row in range(sums.shape[1]):
        valid = (counts[seen, None] - gaps[seen, row]).astype(np.float32)
        sums[:, row] = smoother @ (sums[seen, row] / np.where(valid, valid, np.nan)) + origin[row]
    return sums


def _smoother(counts: np.ndarray, window: int) -> np.ndarray:
    """Weights from the sums of each day of the year to a straight line's value in mid-window.

    That is the running mean where all days are present. At the edge of a record of winters alone,
    a mean would lag the seasonal cycle by a quarter of the window.
    """
    day = np.arange(counts.size)
    offset = (day - day[:, None] + counts.size // 2) % counts.size - counts.size // 2
    inside = np.abs(offset) <= window // 2
    total, first, second = ((inside * offset**k @ counts)[:, None] for k in range(3))
    spread = total * second - first**2
    line = (second - offset * first) / np.maximum(spread, 1)
    return inside * np.where(spread > 0, line, 1 / np.where(total, total, np.nan))
