"""Errors of a model's mean and trend, and the 5-95% range that chance alone gives them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tradewind.diagnostics.enso_events import FEWEST_WINTERS
from tradewind.diagnostics.teleconnection.bootstrap import QUANTILES
from tradewind.diagnostics.teleconnection.regression import design, residuals
from tradewind.diagnostics.teleconnection.slow_changes import lag_one, squared_errors

Scored = tuple[float, float, float]
"""A score, and the lower and upper end of its range for a perfect model."""
ROUNDING = 1e-4
"""The share of a field's standard deviation below which a difference is only rounding."""
_PER_DECADE = np.array([1, 10])
"""The factors that turn a fit's mean and trend per year into the scores' units."""


class MemberMeans:
    """Sums over an ensemble's members, for comparing its mean and trend with a reference's.

    Parameters
    ----------
    years
        The reference's years, in ascending order.
    weights
        The weight of each cell in the region of the scores.
    """

    def __init__(self, years: np.ndarray, weights: np.ndarray) -> None:
        self.members, self.seasons = 0, 0
        self._years, self._weights = years, weights.ravel()
        self._by_year = np.zeros((years.size, weights.size))
        self._index = np.zeros(years.size)
        self._sums = np.zeros((2, weights.size))  # of each member's mean map, and of its square
        self._series: list[np.ndarray] = []
        self._means: list[float] = []

    def add(self, years: np.ndarray, values: np.ndarray, index: np.ndarray | None = None) -> None:
        """Add one member.

        Parameters
        ----------
        years
            Its years, in ascending order.
        values
            Its seasonal means, with the years first.
        index
            Its SST index in each year, if it has one.
        """
        values = values.reshape(years.size, -1)
        _, own, places = np.intersect1d(years, self._years, return_indices=True)
        mean, series = values.mean(0, dtype=float), np.full(self._years.size, np.nan)
        used = np.flatnonzero((self._weights > 0) & ~np.isnan(mean))
        weights = self._weights[used] / self._weights[used].sum()
        area_means = values.take(used, axis=1) @ weights
        series[places] = area_means[own]
        for row, place in zip(own, places, strict=True):  # indexing by arrays would copy twice
            self._by_year[place] += values[row]
        if index is not None:
            self._index[places] += index[own]
        self._sums += mean, mean**2
        self._series.append(series)
        self._means.append(area_means.mean())
        self.members, self.seasons = self.members + 1, self.seasons + years.size

    @property
    def shared(self) -> np.ndarray:
        """A mask of the reference's years that every member has."""
        return ~np.isnan(np.sum(self._series, 0))

    def by_year(self) -> np.ndarray:
        """Return the members' mean in each shared year, in the shape (year, cell)."""
        return self._by_year[self.shared] / self.members

    def index(self) -> np.ndarray:
        """Return the members' mean index in each shared year."""
        return self._index[self.shared] / self.members

    def area_means(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each member's mean over the region: in each shared year, and in all its years."""
        return np.array(self._series)[:, self.shared], np.array(self._means)

    def overall(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance over members of their mean maps of all years."""
        mean, square = self._sums / self.members
        return mean, (square - mean**2).clip(0) * self.members / max(self.members - 1, 1)


@dataclass(frozen=True)
class MeanState:
    """A model minus its reference. Maps are flat, and trends are per decade."""

    years: int
    """The number of years that are compared. If 0, each record's own years give its mean."""
    bias: np.ndarray
    trend: np.ndarray
    mean_bias: Scored
    rms_bias: Scored
    trend_error: Scored


def mean_state(
    model: MemberMeans,
    observed: np.ndarray,
    years: np.ndarray,
    areas: np.ndarray,
    forced: bool,
    index: np.ndarray | None = None,
) -> MeanState:
    """Compare means and trends over the years that a model shares with its reference.

    With fewer than 10 such years, a free model's mean is that of its own years and its trend is
    missing: the trends of different periods are not comparable.

    Parameters
    ----------
    model
        The ensemble.
    observed
        The reference's seasonal means, with the years first.
    years
        The reference's years.
    areas
        The weight of each cell. A cell of zero weight may be missing.
    forced
        Whether the model follows the observed SST.
    index
        The observed index of each year. For a forced model it is fitted jointly with the trend.
    """
    observed, used = observed.reshape(years.size, -1), areas.ravel() > 0
    scale = np.sqrt(areas.ravel()[used] / areas.sum())
    if paired := model.shared.sum() >= min(FEWEST_WINTERS, years.size):
        observed, years = observed[model.shared], years[model.shared]
        index = None if index is None else index[model.shared]
    regressors = design(years, index if forced else None)
    # These weights turn the years into their mean and their trend.
    weights = np.linalg.pinv(regressors)[:2] * _PER_DECADE[:, None]
    noise = residuals(observed[:, used] * scale, regressors)
    # A copy of the reference would otherwise have ranges that rounding alone leaves.
    rounding = ROUNDING * np.sqrt(np.sum(noise**2) / years.size)
    if paired:
        apart = model.by_year() - observed
        bias, trend = weights @ apart
        # The difference is free of the forced change that both share. It is scaled down if it
        # is noisier than a perfect model's could be.
        factor = 1 + 1 / model.members
        most, noise = factor * np.sum(noise**2), residuals(apart[:, used] * scale, regressors)
        noise *= np.sqrt(most / max(most, np.sum(noise**2), np.finfo(float).tiny))
    else:
        bias = model.overall()[0] - observed.mean(0, dtype=float)
        trend, factor = np.full(bias.shape, np.nan), 1 + years.size / model.seasons
        noise *= np.sqrt(factor)

    calm = noise
    if index is not None and not forced:
        # ENSO and its aftermath change from year to year, and would hide the ocean's memory.
        indices = np.column_stack([index, model.index()] if paired else [index])
        calm = residuals(noise, np.c_[regressors, indices, np.pad(indices, ((1, 0), (0, 0)))[:-1]])
    samples = squared_errors((noise @ scale)[:, None], regressors, lag_one(calm @ scale))[:2]
    variances, freedom = samples.mean(1) * _PER_DECADE**2, samples.shape[1]
    # The memory of the maps may end within the record's length, so the lower end counts on half.
    fewest, squares = (squared_errors(noise, regressors, lag_one(calm) * f)[0] for f in (0.5, 1))
    if not forced and model.members > 1:
        # An ocean also varies more slowly than any record shows, but its members differ by that.
        series, means = model.area_means()
        longer = model.seasons / model.members / years.size
        own = np.var(series @ weights.T, 0, ddof=1) if paired else means.var(ddof=1) * longer
        variances, freedom = own * factor * np.ones(2), model.members - 1
        spread = model.overall()[1][used] @ scale**2 * longer * factor
        squares *= max(1, spread / max(squares.mean(), np.finfo(float).tiny))
    of_mean, of_trend = (
        stdtrit(freedom, QUANTILES[1]) * np.sqrt(variances) * [1, 1 if paired else np.nan]
    )
    of_mean, of_trend = of_mean + rounding, of_trend + rounding
    least, most = _next_size(fewest)[0], _next_size(squares)[1]
    return MeanState(
        years.size if paired else 0,
        bias,
        trend,
        (bias[used] @ scale**2, -of_mean, of_mean),
        (float(np.linalg.norm(bias[used] * scale)), max(least - rounding, 0), most + rounding),
        (trend[used] @ scale**2, -of_trend, of_trend),
    )


def _next_size(squares: np.ndarray) -> tuple[float, float]:
    """Return a t prediction interval for the root of one more mean square like these."""
    if squares.size < 2:
        return np.nan, np.nan
    roots = np.cbrt(squares)  # nearly normal, as Wilson and Hilferty found for chi-square
    reach = stdtrit(roots.size - 1, QUANTILES) * roots.std(ddof=1) * np.sqrt(1 + 1 / roots.size)
    lower, upper = (roots.mean() + reach).clip(0) ** 1.5
    return lower, upper
