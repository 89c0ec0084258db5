"""The height that is normal on each day: a seasonal cycle, and the climate's slow change."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tradewind.climate.calendars import Years, name_years
from tradewind.diagnostics.blocking.days import Days, UnsuitableRecordError
from tradewind.diagnostics.blocking.settings import BlockingSettings

_FEWEST_YEARS = 5
"""A line through fewer years would follow the weather, and weaken the blocks."""


@dataclass(frozen=True, eq=False)
class Climatology:
    """The normal height of each day of a record, in m."""

    days: Days
    years: Years
    """The first and last year of the mean."""
    cycle: np.ndarray
    """The mean by (day of year, lat, lon)."""
    change: np.ndarray | None = None
    """What the slow change adds in the middle of each quarter, by (quarter, lat, lon)."""

    @classmethod
    def of(cls, days: Days, settings: BlockingSettings) -> "Climatology":
        r"""Compute the climatology of a record, in one pass over it.

        Parameters
        ----------
        days
            Full heights, spanning at least 360 days.
        settings
            Gives the window that smooths the seasonal cycle, and either the years of a fixed
            climatology or the number of years to which the slow change is fitted.

        Returns
        -------
        Climatology
            The normal height of each day, in m.

        Raises
        ------
        UnsuitableRecordError
            If the record is too short, or lacks years that the settings ask for.

        Notes
        -----
        The normal height of day :math:`t` is a smoothed day-of-year mean :math:`\bar{Z}` plus the
        slow change :math:`L`, which is a LOESS fit to each season's mean anomalies over the years:

        .. math:: \bar{Z}(\mathrm{day}(t)) + L(t)

        Examples
        --------
        Heights that rise steadily, by 36.5 m in ten years, have no anomaly late in the record.

        >>> from tradewind.climate.grids import Grid
        >>> time = xr.date_range("2001", "2010-12-31", calendar="noleap", use_cftime=True)
        >>> grid = Grid(np.array([55.0, 65.0]), np.array([0.0, 180.0]))
        >>> maps = 5500 + 0.01 * np.indices((time.size, 2, 2), np.float32)[0]
        >>> time = xr.DataArray(time, {"time": time})
        >>> days = Days(time, grid, [slice(0, time.size)], maps.__getitem__)
        >>> anomaly = Climatology.of(days, BlockingSettings()).subtracted_from(maps[3450], 3450)
        >>> abs(anomaly).round().tolist()
        [[0.0, 0.0], [0.0, 0.0]]
        """
        years, slots = _years(days, settings.climatology), days.days_of_year
        wanted = (days.months // 12 >= years[0]) & (days.months // 12 <= years[1])
        length = max(360 if days.time.dt.calendar == "360_day" else 365, slots.max() + 1)
        by_day = _Means(slots, np.bincount(slots[wanted], minlength=length), days)
        smoother = _smoother(by_day.counts, settings.window_days)
        if unknown := np.isnan(smoother[slots, 0]).sum():
            raise UnsuitableRecordError(
                f"{unknown} days lie in a season for which {years[0]}-{years[1]} has no data. "
                "Choose other years for the climatology."
            )
        by_quarter = None
        if not settings.climatology and by_day.counts.max() >= _FEWEST_YEARS:
            quarter = _Quarters.of(days).index
            by_quarter = _Means(quarter, np.bincount(quarter), days)

        origin = None  # summing departures from the first map keeps float32 sums precise
        for steps, maps in days.blocks(wanted):
            if origin is None:
                origin = np.nan_to_num(maps[0], nan=np.nanmax(maps[0])).round()
            departures = maps - origin
            for means in filter(None, (by_day, by_quarter)):
                means.add(steps, departures)
        assert origin is not None

        cycle, seen = by_day.sums, by_day.counts > 0
        smoother = (smoother[:, seen] * by_day.counts[seen]).astype(np.float32)
        # One row at a time and in place, so that no second array of this size is needed.
        for row in range(cycle.shape[1]):
            cycle[:, row] = smoother @ by_day.of_row(row)[0][seen]
        change = _slow_change(days, by_quarter, cycle, settings.trend_years) if by_quarter else None
        cycle += origin
        return cls(days, years, cycle, change)

    def __str__(self) -> str:
        moving = "" if self.change is None else ", following the slow change"
        return "{}-{}{}".format(*self.years, moving)

    def subtracted_from(self, height: np.ndarray, step: int) -> np.ndarray:
        """Return a day's anomaly in m.

        Parameters
        ----------
        height
            The day's map in m.
        step
            Its index on the record's time axis.
        """
        anomaly = height - self.cycle[self.days.days_of_year[step]]
        if self.change is not None:
            before, share = self._between[0][step], self._between[1][step]
            anomaly -= (1 - share) * self.change[before]
            anomaly -= share * self.change[before + 1]
        return anomaly

    @cached_property
    def _between(self) -> tuple[np.ndarray, np.ndarray]:
        """For each day, the last quarter whose middle has passed, and the weight of the next."""
        middles = _Quarters.of(self.days).middles
        position = np.interp(self.days.numbers, middles, np.arange(middles.size))
        before = np.minimum(position.astype(int), middles.size - 2)
        return before, (position - before).astype(np.float32)


@dataclass(frozen=True)
class _Quarters:
    """Each DJF, MAM, JJA and SON of which a record holds a day, in order of time."""

    index: np.ndarray
    """The quarter of each day."""
    seasons: np.ndarray
    """0 for a DJF, up to 3 for a SON."""
    middles: np.ndarray
    """The mean day number of each."""

    @classmethod
    def of(cls, days: Days) -> "_Quarters":
        numbers, index = np.unique((days.months + 1) // 3, return_inverse=True)
        return cls(index, numbers % 4, np.bincount(index, days.numbers) / np.bincount(index))


class _Means:
    """The mean map of each group of days, without missing values, summed as the days are read."""

    def __init__(self, groups: np.ndarray, counts: np.ndarray, days: Days) -> None:
        self._groups, self.counts = groups, counts
        self.sums = np.zeros((counts.size, *days.grid.shape), np.float32)
        self._gaps = np.zeros(self.sums.shape, np.uint16)

    def add(self, steps: slice, maps: np.ndarray) -> None:
        for group, values in zip(self._groups[steps], maps, strict=True):
            if np.isnan(values.min()):
                self._gaps[group] += np.isnan(values)
                values = np.nan_to_num(values)
            self.sums[group] += values

    def of_row(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a row's means by (group, lon), and their numbers of days, which broadcast."""
        gaps = self._gaps[:, row]
        valid = (self.counts[:, None] - (gaps if gaps.any() else 0)).astype(np.float32)
        return self.sums[:, row] / np.where(valid, valid, np.nan), valid


def _years(days: Days, asked: Years | None) -> Years:
    held = np.unique(days.months // 12)
    if asked and (absent := np.setdiff1d(np.arange(asked[0], asked[1] + 1), held)).size:
        raise UnsuitableRecordError(
            f"the record lacks {name_years(absent)}, but the climatology is {asked[0]}-{asked[1]}. "
            "Give a longer record, or choose other years for the climatology."
        )
    if days.numbers[-1] - days.numbers[0] + 1 < 360:
        raise UnsuitableRecordError(
            f"{days.time.size} days are too few for a climatology. Give several years, "
            "or anomalies with --anomaly."
        )
    return asked or (int(held[0]), int(held[-1]))


def _slow_change(days: Days, means: _Means, cycle: np.ndarray, span: int) -> np.ndarray:
    """Smooth each quarter's mean anomaly over the years, for each season and cell apart.

    This is LOESS: the value in a year is that of a weighted line through the nearest years. A
    running mean would lag a trend at the record's ends, by a quarter of its window.
    """
    quarters = _Quarters.of(days)
    # The share of each day of the year in each quarter, which turns `cycle` into quarterly means.
    shares = np.zeros((quarters.middles.size, len(cycle)), np.float32)
    np.add.at(shares, (quarters.index, days.days_of_year), 1 / means.counts[quarters.index])
    seen = shares.any(axis=0)
    shares = shares[:, seen]
    seasons = [np.flatnonzero(quarters.seasons == season) for season in range(4)]
    kernels = [
        (own, _tricube(quarters.middles[own], span)) for own in seasons if own.size >= _FEWEST_YEARS
    ]
    change = means.sums  # each row is overwritten once it has been used
    for row in range(change.shape[1]):
        mean, weight = means.of_row(row)
        weighted = np.nan_to_num(weight * (mean - shares @ np.nan_to_num(cycle[seen, row])))
        change[:, row] = 0
        for own, kernel in kernels:
            total, first, second = kernel @ weight[own]
            level, tilt = kernel[:2] @ weighted[own]
            spread = total * second - first**2
            # A cell whose values there all lie in one year has no slope, and gets no change.
            sloped = spread > 1e-3 * total * second
            change[own, row] = (second * level - first * tilt) / np.where(sloped, spread, np.inf)
    return change


def _tricube(times: np.ndarray, span: int) -> np.ndarray:
    """Return the weights of the `span` years nearest to each day, times distance^0, ^1 and ^2."""
    distance = times - times[:, None]
    nearest = np.sort(np.abs(distance), axis=1)
    # Years beyond a long gap belong to another climate, and are used only if too few are nearer.
    reach = np.minimum(nearest[:, span] if span < times.size else np.inf, 366 * span)
    distance /= np.maximum(reach, 1.25 * nearest[:, _FEWEST_YEARS - 1])[:, None]
    weight = np.maximum(1 - np.abs(distance) ** 3, 0) ** 3
    return np.array([weight * distance**power for power in range(3)], np.float32)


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
