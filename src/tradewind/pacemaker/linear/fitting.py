"""Fitting the linear model to fields less their seasonal cycle and linear trend."""

from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np
import xarray as xr

from tradewind.climate.calendars import climatology, month_numbers, month_starts
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.pacemaker.emulator import Arrays
from tradewind.pacemaker.linear.model import Component, LinearEmulator, day_weights
from tradewind.pacemaker.linear.settings import LinearSettings

_SEASON = np.array([1, 2 / 3, 1 / 3, 0, 0, 0, 0])
"""The weight in one month's fit of the months 0 to 6 away from it."""
_OCEAN_RIDGE, _AIR_RIDGE, _DAILY_RIDGE = 0.005, 0.5, 0.002
"""The penalties, as shares of the mean variance of a field's components.

The ocean's is slight, because any damping of its long memory weakens the free run's ENSO. The
monthly air has few cases for its predictors: at 0.05 it predicts held-out years of NCEP worse than
their climatology does, and it is best from 0.5 to 2.
"""
_DAYS = 30
_EOF_DAYS = 1500
"""About so many days, evenly spread, give the modes of daily height."""

DailyParts = Callable[[], Iterable[xr.DataArray]]


def fit(
    sst: xr.DataArray,
    height: xr.DataArray,
    settings: LinearSettings,
    daily: DailyParts | None = None,
) -> LinearEmulator:
    """Fit to monthly fields of the same months. `daily` gives those months' height, in parts."""
    months = month_numbers(sst)
    ocean, ocean_basis = _monthly_modes(sst, settings.sst_modes)
    ocean_fit = _regress(ocean[1:], ocean[:-1], months[1:] % 12, _OCEAN_RIDGE)
    if daily:
        air, air_basis, steps = _daily_modes(height, daily, settings.height_modes)
    else:
        (air, air_basis), steps = _monthly_modes(height, settings.height_modes), months
    repeats = _DAYS if daily else 1
    predictors = np.c_[ocean[steps[1:] - months[0]], air[:-1]]
    air_fit = _regress(air[1:], predictors, steps[1:] % 12, _DAILY_RIDGE if daily else _AIR_RIDGE)
    memory = np.linalg.matrix_power(air_fit["operator"][:, ocean.shape[1] :], repeats)
    for operators in (ocean_fit["operator"], memory):
        if np.abs(np.linalg.eigvals(reduce(np.matmul, operators))).max() >= 1:
            raise TradewindError(
                "the fitted linear model grows without bound. Fit more years or fewer modes."
            )
    return LinearEmulator(
        Component(**ocean_basis, **ocean_fit), Component(**air_basis, **air_fit), bool(daily)
    )


def _normals(field: xr.DataArray) -> Arrays:
    """The cells that have data in every month, and their climatology."""
    grid, normal = Grid.of(field), climatology(field)
    valid = ~np.isnan(normal).any(axis=0)
    return {"lat": grid.lat, "lon": grid.lon, "valid": valid, "climatology": normal[:, valid]}


def _monthly_modes(field: xr.DataArray, count: int) -> tuple[np.ndarray, Arrays]:
    basis = _normals(field)
    anomaly = field.values[:, basis["valid"]] - basis["climatology"][month_numbers(field) % 12]
    anomaly = _detrended(anomaly)
    basis |= _modes(anomaly, Grid.of(field).areas[basis["valid"]], count, str(field.name))
    return anomaly @ basis["projection"], basis


def _daily_modes(
    monthly: xr.DataArray, daily: DailyParts, count: int
) -> tuple[np.ndarray, Arrays, np.ndarray]:
    """Components, their basis, and each day's month. One part is in memory at a time."""
    basis = _normals(monthly)

    def anomaly(part: xr.DataArray) -> np.ndarray:
        starts = month_starts(month_numbers(part)).astype("datetime64[D]")
        normals = day_weights(starts + part.time.dt.day.values - 1) @ basis["climatology"]
        return part.values[:, basis["valid"]] - normals

    stride = max(monthly.time.size * _DAYS // _EOF_DAYS, 1)
    some = _detrended(np.concatenate([anomaly(part[::stride]) for part in daily()]))
    basis |= _modes(some, Grid.of(monthly).areas[basis["valid"]], count, str(monthly.name))
    parts = [(anomaly(part) @ basis["projection"], month_numbers(part)) for part in daily()]
    components, months = (np.concatenate(each) for each in zip(*parts, strict=True))
    return _detrended(components), basis, months


def _detrended(series: np.ndarray) -> np.ndarray:
    time = np.linspace(-1, 1, len(series))
    return series - np.outer(time, time @ series / (time @ time))


def _modes(anomaly: np.ndarray, areas: np.ndarray, count: int, name: str) -> Arrays:
    """Area-weighted EOFs whose components have a mean variance of 1."""
    weighted = anomaly * areas
    variance, vectors = np.linalg.eigh(weighted @ anomaly.T)
    variance, vectors = variance[: -count - 1 : -1], vectors[:, : -count - 1 : -1]
    if not variance[-1] > 1e-10 * variance[0]:
        raise TradewindError(f"'{name}' has fewer than {count} modes. Ask for fewer.")
    spread = np.sqrt(variance / variance.mean() * len(anomaly))
    return {
        "patterns": (vectors / spread).T @ anomaly,
        "projection": weighted.T @ (vectors * spread / variance),
    }


def _regress(target: np.ndarray, predictors: np.ndarray, month: np.ndarray, ridge: float) -> Arrays:
    """For each calendar month, ridge coefficients and a root of the noise's covariance.

    The noise makes up the variance that the prediction lacks. The residuals' would fall short.
    """
    operators, noises = [], []
    for season in range(12):
        weight = _SEASON[np.abs((month - season + 6) % 12 - 6)]
        weighted = predictors.T * weight / weight.sum()
        penalty = ridge * np.eye(predictors.shape[1])
        operators.append(np.linalg.solve(weighted @ predictors + penalty, weighted @ target))
        whole, made = (np.cov(x.T, aweights=weight) for x in (target, predictors @ operators[-1]))
        variance, vectors = np.linalg.eigh(whole - made)
        noises.append(vectors * np.sqrt(variance.clip(0)) @ vectors.T)
    return {"operator": np.stack(operators), "noise": np.stack(noises)}
