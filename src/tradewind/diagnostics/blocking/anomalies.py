"""Daily anomalies from a smooth, periodic climatology, and the threshold that they set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tradewind.climate.calendars import Years, name_years
from tradewind.diagnostics.blocking.days import WINTER, Block, Days, Season, UnsuitableRecordError
from tradewind.diagnostics.blocking.settings import BlockingSettings

_DEFAULT_YEARS = (1980, 2009)  # as in Hua et al.
_BAND = (50, 80)


@dataclass(frozen=True, eq=False)
class Anomalies:
    """Daily heights minus their climatology, smoothed in time and computed as they are read.

    Parameters
    ----------
    days
        The daily maps. Without a `climatology` they are anomalies already, and are used unchanged.
    climatology
        The mean height in m, by (day of year, lat, lon).
    years
        The first and last year of the climatology.
    smoothing_days
        The length of the trailing running mean.
    """

    days: Days
    climatology: np.ndarray | None = None
    years: Years | None = None
    smoothing_days: int = 1

    @classmethod
    def of(cls, heights: Days, settings: BlockingSettings) -> "Anomalies":
        """Compute the climatology of a record, and return its anomalies.

        Parameters
        ----------
        heights
            Full heights, spanning at least 360 days.
        settings
            Gives the years of the climatology, its smoothing window and the running mean's length.

        Raises
        ------
        UnsuitableRecordError
            If the record is too short, or lacks years that the settings ask for.
        """
        years = _climatology_years(heights, settings.climatology)
        maps = _climatology(heights, years, settings.window_days)
        return cls(heights, maps, years, settings.smoothing_days)

    def blocks(self, wanted: np.ndarray | None = None) -> Iterator[Block]:
        """Yield the anomalies in order, a few days at a time. No running mean crosses a gap.

        Parameters
        ----------
        wanted
            A boolean mask of the time steps needed; by default all. The days just before them are
            also yielded, because the running mean needs them.
        """
        if self.climatology is None:
            yield from self.days.blocks(wanted)
            return
        if wanted is not None:
            lags = range(self.smoothing_days)
            wanted = np.logical_or.reduce([np.roll(wanted, -lag) for lag in lags])
        slots, numbers = _days_of_year(self.days), self.days.numbers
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
        """Return the blocking threshold in m, from the record's winter anomalies.

        It is the unweighted mean, over the points from 50 to 80N, of each point's percentile of DJF
        days. A field that does not reach that band uses 50 to 80S and JJA. Points with a missing
        value are left out. Only the days above the percentile are kept in memory, so the result is
        exact but needs little memory.

        Parameters
        ----------
        percentile
            From 0 to 100, interpolated linearly between days.

        Raises
        ------
        UnsuitableRecordError
            If the record lacks those latitudes or 28 winter days, or the threshold is under 1 m.
        """
        rows, season = _storm_track(self.days)
        wanted = season.holds(self.days)
        rank = (wanted.sum() - 1) * percentile / 100
        keep = int(wanted.sum()) - int(rank)
        # Each point has a buffer of its highest values, which is cut back whenever it fills.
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
        # NaN sorts last, so the last column shows which points have a missing value.
        low, high = top[~np.isnan(top[:, -1])][:, [-keep, min(1 - keep, -1)]].astype(float).T
        level = float(np.mean(low + (high - low) * (rank % 1))) if low.size else 0.0
        if level < 1:
            raise UnsuitableRecordError(
                f"its {season.name} anomalies from 50 to 80 degrees are missing or hardly vary, "
                "so no threshold can be computed. Set one with --threshold."
            )
        return level


def _storm_track(days: Days) -> tuple[np.ndarray, Season]:
    """Return a mask of the rows that set the threshold, and the winter of their hemisphere."""
    for sign, season in ((1, WINTER), (-1, Season.named("JJA"))):
        lat = sign * days.grid.lat
        if (rows := (lat >= _BAND[0]) & (lat <= _BAND[1])).any():
            if season.holds(days).sum() < 28:
                raise UnsuitableRecordError(
                    f"the record has less than a month of {season.name} days, from which the "
                    "threshold is computed. Add more, or set it with --threshold."
                )
            return rows, season
    raise UnsuitableRecordError(
        "the field does not reach 50 to 80 degrees, where the threshold is computed. "
        "Set a threshold with --threshold."
    )


def _climatology_years(days: Days, asked: Years | None) -> Years:
    held = np.unique(days.months // 12)
    first, last = asked or _DEFAULT_YEARS
    absent = np.setdiff1d(np.arange(first, last + 1), held)
    if asked and absent.size:
        raise UnsuitableRecordError(
            f"the record lacks {name_years(absent)}, but the climatology is {first}-{last}. "
            "Give a longer record, or choose other years for the climatology."
        )
    if days.numbers[-1] - days.numbers[0] + 1 < 360:
        raise UnsuitableRecordError(
            f"{days.time.size} days are too few for a climatology. Give several years, "
            "or anomalies with --anomaly."
        )
    return (int(held[0]), int(held[-1])) if absent.size else (first, last)


def _days_of_year(days: Days) -> np.ndarray:
    return days.time.dt.dayofyear.values - 1


def _climatology(days: Days, years: Years, window: int) -> np.ndarray:
    """Return the smoothed mean of `years`, by (day of year, lat, lon), in one pass over them."""
    slots, length = _days_of_year(days), 360 if days.time.dt.calendar == "360_day" else 365
    wanted = (days.months // 12 >= years[0]) & (days.months // 12 <= years[1])
    counts = np.bincount(slots[wanted], minlength=max(length, slots.max() + 1))
    sums = np.zeros((counts.size, *days.grid.shape), np.float32)
    gaps = np.zeros(sums.shape, np.uint16)
    origin = None  # summing departures from the first map keeps float32 sums precise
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
            f"{unknown} days lie in a season for which {years[0]}-{years[1]} has no data. "
            "Choose other years for the climatology."
        )
    smoother = (smoother[:, seen] * counts[seen]).astype(np.float32)
    # One row at a time and in place, so that no second array of this size is needed.
    for row in range(sums.shape[1]):
        valid = (counts[seen, None] - gaps[seen, row]).astype(np.float32)
        sums[:, row] = smoother @ (sums[seen, row] / np.where(valid, valid, np.nan)) + origin[row]
    return sums


def _smoother(counts: np.ndarray, window: int) -> np.ndarray:
    """Return the weights that turn day-of-year sums into a smooth, periodic climatology.

    Row d gives the value on day d of a least-squares line through the window centred on d. Where
    all days have equal counts, that is the running mean. At the edge of a record that holds only
    winters, a running mean would lag the seasonal cycle by a quarter of the window.
    """
    day = np.arange(counts.size)
    # The signed distance between each pair of days, the shorter way round the year.
    offset = (day - day[:, None] + counts.size // 2) % counts.size - counts.size // 2
    inside = np.abs(offset) <= window // 2
    total, first, second = ((inside * offset**k @ counts)[:, None] for k in range(3))
    spread = total * second - first**2
    line = (second - offset * first) / np.maximum(spread, 1)
    # A window with data on only one day has no slope, and one without data gives NaN.
    return inside * np.where(spread > 0, line, 1 / np.where(total, total, np.nan))
