"""The smallest anomaly that counts as blocked, from each hemisphere's own winters."""

import numpy as np

from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.days import UnsuitableRecordError
from tradewind.diagnostics.blocking.hemispheres import Hemisphere, hemispheres_of

_FEWEST_DAYS = 28


def winter_thresholds(anomalies: Anomalies, percentile: float) -> tuple[dict[str, float], set[str]]:
    r"""Compute each hemisphere's blocking threshold, in one pass over the winters.

    It is the unweighted mean, over the points from 50 to 80 degrees, of each point's percentile of
    DJF days in the north and of JJA days in the south. Points with a missing value are left out.

    Parameters
    ----------
    anomalies
        The daily anomalies.
    percentile
        From 0 to 100, interpolated linearly between days.

    Returns
    -------
    thresholds
        In m, by the name of each hemisphere that the grid holds.
    notes
        What was assumed. If the record holds the winter of only one hemisphere, the other uses the
        days that there are. One that has no values at those latitudes takes the other's threshold.

    Raises
    ------
    UnsuitableRecordError
        If neither hemisphere has those latitudes, 28 winter days and a threshold of at least 1 m.

    Notes
    -----
    With :math:`P_{90}` the percentile over winter days of the anomaly :math:`Z'` at each of the
    :math:`N` points,

    .. math:: h = \frac{1}{N} \sum_{i=1}^{N} P_{90}(Z'_i)

    Examples
    --------
    Over 41 days, the anomalies run from 0 to 40 m.

    >>> from tradewind.climate.grids import Grid
    >>> from tradewind.diagnostics.blocking.days import Days
    >>> dates = xr.date_range("2001", periods=41)
    >>> grid = Grid(np.array([55.0, 65.0]), np.array([0.0, 180.0]))
    >>> maps = np.indices((41, 2, 2), np.float32)[0]
    >>> days = Days(xr.DataArray(dates, {"time": dates}), grid, [slice(0, 41)], maps.__getitem__)
    >>> winter_thresholds(Anomalies(days), 90)[0]
    {'north': 36.0}
    """
    days, notes = anomalies.days, set()
    lat, hemispheres = days.grid.lat, hemispheres_of(days.grid.lat)
    bands = {each: each.band.holds(lat, np.zeros_like(lat)) for each in hemispheres}
    winters = {each: each.season("winter").holds(days) for each in bands if bands[each].any()}
    names = " or ".join(each.season("winter").name for each in winters)
    if not winters:
        raise UnsuitableRecordError(
            "the field does not reach 50 to 80 degrees, where the threshold is computed. "
            "Set a threshold with --threshold."
        )
    if all(wanted.sum() < _FEWEST_DAYS for wanted in winters.values()):
        raise UnsuitableRecordError(
            f"the record has less than a month of {names} days, from which the "
            "threshold is computed. Add more, or set it with --threshold."
        )
    highest: dict[Hemisphere, _Highest] = {}
    for each, wanted in winters.items():
        if wanted.sum() < _FEWEST_DAYS:
            wanted[:] = True
            notes.add(f"the {each.name} lacks its winter, so its threshold is that of all days")
        points = bands[each].sum() * days.grid.lon.size
        highest[each] = _Highest(points, int(wanted.sum()), percentile)
    for steps, maps in anomalies.blocks(np.logical_or.reduce([*winters.values()])):
        for each, wanted in winters.items():
            for day in np.flatnonzero(wanted[steps]):
                highest[each].add(maps[day, bands[each]].ravel())

    found = {each: level for each, top in highest.items() if (level := top.mean_percentile()) >= 1}
    if not found:
        raise UnsuitableRecordError(
            f"its {names} anomalies from 50 to 80 degrees are missing or hardly vary, "
            "so no threshold can be computed. Set one with --threshold."
        )
    for each in hemispheres.keys() - found.keys():
        notes.add(f"the {each.name} has no weather at 50-80 degrees, so takes the other threshold")
    other = next(iter(found.values()))
    return {each.name: found.get(each, other) for each in hemispheres}, notes


class _Highest:
    """Each point's values above a percentile, which give it exactly and need little memory."""

    def __init__(self, points: int, days: int, percentile: float) -> None:
        self._rank = (days - 1) * percentile / 100
        self._keep = days - int(self._rank)
        # Each point has a buffer of its highest values, which is cut back whenever it fills.
        self._top = np.empty((points, self._keep + max(self._keep, 64)), np.float32)
        self._held = 0

    def add(self, values: np.ndarray) -> None:
        top, keep = self._top, self._keep
        if self._held == top.shape[1]:
            top.partition(self._held - keep, axis=1)
            top[:, :keep], self._held = top[:, -keep:], keep
        top[:, self._held] = values
        self._held += 1

    def mean_percentile(self) -> float:
        """Return the mean over the points that have no missing value, or 0 if there are none."""
        top, keep = self._top[:, : self._held], self._keep
        top.sort(axis=1)
        # NaN sorts last, so the last column shows which points have a missing value.
        low, high = top[:, [-keep, min(1 - keep, -1)]][~np.isnan(top[:, -1])].astype(float).T
        return float(np.mean(low + (high - low) * (self._rank % 1))) if low.size else 0.0
