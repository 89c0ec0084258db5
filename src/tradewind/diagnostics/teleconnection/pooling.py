"""An ensemble reduced to sums, a member at a time, so that its size does not affect memory."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection.mean_state import MemberMeans
from tradewind.diagnostics.teleconnection.regression import Fit, residuals
from tradewind.diagnostics.teleconnection.slow_changes import strength_changes
from tradewind.diagnostics.teleconnection.winters import Winters

_BATCHES = 32
"""The events of free runs are dealt into this many batches of each phase, which tests compare."""


class Pool:
    """All that the scores need of an ensemble.

    Parameters
    ----------
    members
        One or more records of one member each, on the grid of `observed`. Forced members must all
        have the same winters.
    observed
        The reference.
    weights
        The weight of each cell in the region of the scores, in the shape of the grid.

    Attributes
    ----------
    observed
        The reference, cut to the members' winters if they are forced.
    means
        The members' mean, year by year.
    noise
        The members' pooled fit to the index and a trend.
    noise_factor
        The variance of the ensemble's composite, for winters of unit variance.
    norms
        For forced members, their mean square residual over the region in each winter.
    contrasts
        For free members, each one's mean index of El Nino minus La Nina winters.
    drifts
        For free members, the square of each one's slowest `strength_changes`.
    """

    def __init__(self, members: Iterable[Winters], observed: Winters, weights: np.ndarray) -> None:
        self.observed, self.norms = observed, np.zeros(())
        factors: list[float] = []
        fits: dict[bool, Fit] = {}
        for member in members:
            if not factors:
                self._start(member, weights)
            values, index = member.anomalies(), member.events["index"].values[0]
            self.means.add(member.maps.winter.values, member.maps.values[0], index)
            factors.append(member.noise_factor())
            left = residuals(values, member.regressors())
            for trend in {True, member.detrend}:
                fit = Fit.of(values, member.regressors(trend=trend), left if trend else None)
                fits[trend] = fits[trend] + fit if trend in fits else fit
            if self.forced:
                self.norms = self.norms + residual_norms(left, weights)
            else:
                self._deal(member)
        self.members = len(factors)
        self.noise, self._fit = fits[True], fits[observed.detrend]
        self.noise_factor = float(np.mean(factors)) / self.members

    def _start(self, member: Winters, weights: np.ndarray) -> None:
        self.forced, self.observed = member.forced, self.observed.alongside(member)
        self.means = MemberMeans(self.observed.maps.winter.values, weights)
        self.contrasts: list[float] = []
        self.drifts: list[float] = []
        self._sums = {sign: np.zeros((_BATCHES, weights.size)) for sign in (1, -1)}
        self._dealt = dict.fromkeys((1, -1), 0)

    def _deal(self, member: Winters) -> None:
        index, phase = member.events["index"].values[0], member.events.phase.values[0]
        self.contrasts.append(index[phase == 1].mean() - index[phase == -1].mean())
        self.drifts.append(strength_changes(index)[0] ** 2)
        for sign, sums in self._sums.items():
            for case in member.pooled(sign).values:
                sums[self._dealt[sign] % _BATCHES] += case.ravel()
                self._dealt[sign] += 1

    @cached_property
    def mean(self) -> Winters:
        """The mean of forced members, as one record."""
        like = self.observed
        maps = like.maps.copy(data=self.means.by_year().reshape(like.maps.shape))
        return Winters(maps, like.events, True, like.detrend)

    def independent(self, sign: int) -> xr.DataArray:
        """Return independent samples of a phase's anomaly, whose mean is that of all its winters.

        Parameters
        ----------
        sign
            1 for El Nino or -1 for La Nina.
        """
        if self.forced:
            return self.mean.pooled(sign)
        dealt = self._dealt[sign]
        sizes = np.bincount(np.arange(dealt) % _BATCHES)
        sums = self._sums[sign][: sizes.size]
        mean = sums.sum(0) / dealt
        # Batches may differ in size by one. Scaled alike, their spread gives the mean's error.
        return self.observed.cases(mean + (sums - np.outer(sizes, mean)) / sizes.mean())

    def fit(self) -> Fit:
        """Return the regression on the index, as `Winters.fit` would for the whole ensemble."""
        return self.mean.fit() if self.forced else self._fit


def residual_norms(left: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted sum of squares of each winter's residual map. Missing cells count as 0.

    Parameters
    ----------
    left
        The residuals, in the shape (winter, cell).
    weights
        The weight of each cell.
    """
    used = np.flatnonzero((weights.ravel() > 0) & ~np.isnan(left[0]))
    return left.take(used, axis=1) ** 2 @ weights.ravel()[used].astype(left.dtype)
