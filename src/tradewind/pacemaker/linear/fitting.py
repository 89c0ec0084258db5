"""Fitting the linear inverse model to anomalies from the seasonal cycle and the linear trend."""

from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np
import xarray as xr

from tradewind.climate.calendars import (
    climatology,
    day_numbers,
    month_numbers,
    month_starts,
    monthly,
)
from tradewind.climate.grids import Grid
from tradewind.climate.record import concatenate
from tradewind.errors import TradewindError
from tradewind.learning.linear_algebra import leading_eofs, solve_ridge
from tradewind.pacemaker.emulator import Arrays, Training
from tradewind.pacemaker.linear.model import Component, LinearEmulator, day_weights

_SEASON = np.array([1, 2 / 3, 1 / 3, 0, 0, 0, 0])
"""The weights, in one calendar month's fit, of the samples from 0 to 6 months away."""
_OCEAN_RIDGE, _AIR_RIDGE, _DAILY_RIDGE = 0.005, 0.5, 0.002
"""The ridge penalties, as fractions of the mean variance of a field's principal components.

The ocean's is small, because any damping of its long memory weakens the free run's ENSO. The
monthly atmosphere has few samples for its number of predictors: at 0.05 it predicts held-out years
of NCEP worse than their climatology does, and it does best from 0.5 to 2.
"""
_MONTH_DAYS = 30
_EOF_DAYS = 1500
"""The EOFs of daily height are computed from about this many evenly spaced days."""

DailyParts = Callable[[], Iterable[xr.DataArray]]


def fit(training: Training, sst_modes: int, height_modes: int, daily: bool) -> LinearEmulator:
    r"""Fit the linear inverse model to observed SST and 500 hPa height.

    Each field is reduced to its leading EOFs. For each calendar month, ridge regressions then
    predict the ocean from the previous month's ocean, and the atmosphere from the current ocean and
    its own previous state.

    Parameters
    ----------
    training
        SST and height of the same months. A block of years may be left out of both.
    sst_modes, height_modes
        The number of EOFs of each field.
    daily
        Whether the atmosphere takes daily steps instead of monthly ones.

    Returns
    -------
    LinearEmulator
        The fitted model, which gives SST in degC and Z500 in m.

    Raises
    ------
    TradewindError
        If a field has fewer EOFs than were asked for, or the fitted model is unstable.

    Notes
    -----
    With :math:`o` and :math:`a` the principal components of SST and height, :math:`k` the calendar
    month, and Gaussian noise that supplies the variance that the regressions do not explain,

    .. math:: o_t = A_k o_{t-1} + \xi_t, \quad a_t = B_k o_t + C_k a_{t-1} + \eta_t
    """
    months = month_numbers(sst := training.sst())
    ocean, ocean_basis = _monthly_modes(sst, sst_modes)
    now = _successors(months)
    ocean_fit = _regress(ocean[now], ocean[now - 1], months[now] % 12, _OCEAN_RIDGE)
    if daily:
        air, air_basis, steps = _daily_modes(training.daily_height, height_modes)
    else:
        (air, air_basis), steps = _monthly_modes(training.height(), height_modes), months
    repeats = _MONTH_DAYS if daily else 1
    # The atmosphere is predicted from the ocean of the same month and its own previous state.
    now = _successors(steps)
    predictors = np.c_[ocean[np.searchsorted(months, steps[now])], air[now - 1]]
    air_fit = _regress(air[now], predictors, steps[now] % 12, _DAILY_RIDGE if daily else _AIR_RIDGE)
    # The model is stable if a year of each component's own dynamics damps every eigenvector.
    memory = np.linalg.matrix_power(air_fit["operator"][:, ocean.shape[1] :], repeats)
    for operators in (ocean_fit["operator"], memory):
        if np.abs(np.linalg.eigvals(reduce(np.matmul, operators))).max() >= 1:
            raise TradewindError(
                "the fitted linear model is unstable. Give `emulator.fit` more years, or lower "
                "`emulator.sst_modes` and `emulator.height_modes`."
            )
    return LinearEmulator(
        Component(**ocean_basis, **ocean_fit), Component(**air_basis, **air_fit), daily
    )


def _successors(months: np.ndarray) -> np.ndarray:
    """Return the positions of the steps that directly follow another, given each one's month."""
    return np.flatnonzero(np.diff(months) <= 1) + 1


def _climatology_of(field: xr.DataArray) -> Arrays:
    """Return the grid, a mask of the cells that have data in every month, and their climatology."""
    grid, normal = Grid.of(field), climatology(field)
    valid = ~np.isnan(normal).any(axis=0)
    return {"lat": grid.lat, "lon": grid.lon, "valid": valid, "climatology": normal[:, valid]}


def _monthly_modes(field: xr.DataArray, count: int) -> tuple[np.ndarray, Arrays]:
    """Return the principal components (month, mode) of a monthly field, and their basis."""
    basis = _climatology_of(field)
    anomaly = field.values[:, basis["valid"]] - basis["climatology"][month_numbers(field) % 12]
    anomaly = _detrended(anomaly, month_numbers(field))
    basis |= _modes(anomaly, Grid.of(field).areas[basis["valid"]], count, str(field.name))
    return anomaly @ basis["projection"], basis


def _daily_modes(daily: DailyParts, count: int) -> tuple[np.ndarray, Arrays, np.ndarray]:
    """Return the principal components (day, mode), their basis, and each day's month number.

    Only one part of the daily record is in memory at a time.
    """
    means = concatenate([monthly(part) for part in daily()])
    basis = _climatology_of(means)

    def anomaly(part: xr.DataArray) -> np.ndarray:
        starts = month_starts(month_numbers(part)).astype("datetime64[D]")
        normals = day_weights(starts + part.time.dt.day.values - 1) @ basis["climatology"]
        return part.values[:, basis["valid"]] - normals

    stride = max(means.time.size * _MONTH_DAYS // _EOF_DAYS, 1)
    subsample = np.concatenate([anomaly(part[::stride]) for part in daily()])
    subsample = _detrended(subsample, np.arange(len(subsample)))
    basis |= _modes(subsample, Grid.of(means).areas[basis["valid"]], count, "daily height")
    parts = [
        (anomaly(part) @ basis["projection"], month_numbers(part), day_numbers(part.time.values))
        for part in daily()
    ]
    components, months, days = (np.concatenate(each) for each in zip(*parts, strict=True))
    return _detrended(components, days), basis, months


def _detrended(series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    time = np.linspace(-1, 1, steps[-1] + 1 - steps[0])[steps - steps[0]]
    time -= time.mean().round(12)
    # Time is centred, so this removes the slope and leaves the mean.
    return series - np.outer(time, time @ series / (time @ time))


def _modes(anomaly: np.ndarray, areas: np.ndarray, count: int, name: str) -> Arrays:
    """Compute area-weighted EOFs, scaled so that their components have a mean variance of 1.

    `projection` (cell, mode) turns anomalies into components, and `patterns` (mode, cell) turns
    components back into anomalies.
    """
    weighted = anomaly * areas
    # The modes keep the solver's signs, and a seeded run depends on them: `partial` would alter it.
    variance, vectors = leading_eofs(weighted @ anomaly.T, count)
    if not variance[-1] > 1e-10 * variance[0]:
        raise TradewindError(
            f"'{name}' has fewer than {count} EOFs. Lower `emulator.sst_modes` or `height_modes`."
        )
    spread = np.sqrt(variance / variance.mean() * len(anomaly))
    return {
        "patterns": (vectors / spread).T @ anomaly,
        "projection": weighted.T @ (vectors * spread / variance),
    }


def _regress(target: np.ndarray, predictors: np.ndarray, month: np.ndarray, ridge: float) -> Arrays:
    """Fit each calendar month's ridge coefficients and the square root of its noise covariance.

    The noise supplies the variance that the prediction lacks. The covariance of the residuals would
    be too small for that, because the penalty shrinks the prediction.
    """
    operators, noises = [], []
    for season in range(12):
        weight = _SEASON[np.abs((month - season + 6) % 12 - 6)]
        weighted = predictors.T * weight / weight.sum()
        operators.append(operator := solve_ridge(weighted @ predictors, weighted @ target, ridge))
        total, explained = (np.cov(x.T, aweights=weight) for x in (target, predictors @ operator))
        # The difference can have negative eigenvalues, which a covariance must not.
        variance, vectors = np.linalg.eigh(total - explained)
        noises.append(vectors * np.sqrt(variance.clip(0)) @ vectors.T)
    return {"operator": np.stack(operators), "noise": np.stack(noises)}
