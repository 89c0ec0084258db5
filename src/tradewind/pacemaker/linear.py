"""A seasonally varying, noise-driven linear inverse model of monthly SST and Z500.

The state is the leading principal components of each. In a month the ocean moves first, from the
last month's ocean; then the atmosphere, from the new ocean and the last month's atmosphere. So a
nudged ocean reaches the atmosphere within its month, as the real one does.
"""

from dataclasses import dataclass, fields
from functools import reduce
from typing import Self

import numpy as np
import xarray as xr
from safetensors.numpy import load, save

from tradewind.climate.calendars import climatology, month_numbers
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.settings import LinearSettings

_SEASON = np.array([1, 2 / 3, 1 / 3, 0, 0, 0, 0])
"""The weight in one month's fit of the months 0 to 6 away from it."""
_RIDGE = 0.05
"""The penalty, as a share of the mean variance of a field's components."""
_MONTH_DAYS = 365.25 / 12

State = tuple[np.ndarray, np.ndarray, list[np.random.Generator]]


@dataclass(frozen=True)
class Component:
    """One field's climatology and modes, and for each calendar month its regression and noise."""

    lat: np.ndarray
    lon: np.ndarray
    climatology: np.ndarray
    patterns: np.ndarray
    projection: np.ndarray
    operator: np.ndarray
    noise: np.ndarray

    def step(
        self, predictors: np.ndarray, month: int, draws: list[np.random.Generator]
    ) -> np.ndarray:
        white = np.stack([draw.standard_normal(len(self.patterns)) for draw in draws])
        return predictors @ self.operator[month] + white @ self.noise[month]

    def field(self, components: np.ndarray, month: int) -> np.ndarray:
        return self.climatology[month] + np.tensordot(components, self.patterns, 1)

    def components(self, field: np.ndarray, month: int) -> np.ndarray:
        anomaly = (field - self.climatology[month]).reshape(len(field), -1)
        np.copyto(anomaly, 0, where=np.isnan(anomaly))
        return anomaly @ self.projection


@dataclass(frozen=True)
class LinearEmulator:
    """An `Emulator`."""

    sst: Component
    height: Component

    @classmethod
    def fit(cls, sst: xr.DataArray, height: xr.DataArray, settings: LinearSettings) -> Self:
        """Fit to monthly fields of the same months, less their seasonal cycle and linear trend."""
        month = month_numbers(sst)[1:] % 12
        ocean, ocean_basis = _modes(sst, settings.sst_modes)
        air, air_basis = _modes(height, settings.height_modes)
        ocean_fit = _regress(ocean[1:], ocean[:-1], month)
        air_fit = _regress(air[1:], np.c_[ocean[1:], air[:-1]], month)
        for operators in (ocean_fit["operator"], air_fit["operator"][:, ocean.shape[1] :]):
            if np.abs(np.linalg.eigvals(reduce(np.matmul, operators))).max() >= 1:
                raise TradewindError(
                    "the fitted linear model grows without bound. Fit more years or fewer modes."
                )
        return cls(Component(**ocean_basis, **ocean_fit), Component(**air_basis, **air_fit))

    def to_bytes(self) -> bytes:
        parts = {"sst": self.sst, "height": self.height}
        return save(
            {
                f"{name}.{key}": np.ascontiguousarray(array)
                for name, part in parts.items()
                for key, array in vars(part).items()
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = load(data)
        sst, height = (
            Component(*(arrays[f"{name}.{field.name}"] for field in fields(Component)))
            for name in ("sst", "height")
        )
        return cls(sst, height)

    @property
    def ocean(self) -> Grid:
        return Grid(self.sst.lat, self.sst.lon)

    @property
    def air(self) -> Grid:
        return Grid(self.height.lat, self.height.lon)

    @property
    def climatology(self) -> np.ndarray:
        return self.sst.climatology

    def start(self, seeds: list[np.random.SeedSequence]) -> State:
        ocean, air = (np.zeros((len(seeds), len(c.patterns))) for c in (self.sst, self.height))
        return ocean, air, [np.random.default_rng(seed) for seed in seeds]

    def advance(
        self, state: State, month: np.datetime64, nudging: Nudging
    ) -> tuple[State, np.ndarray, np.ndarray]:
        ocean, air, draws = state
        season = int(month.astype("datetime64[M]").astype(int) % 12)
        free = self.sst.field(self.sst.step(ocean, season, draws), season)
        sst = nudging(free, month, _MONTH_DAYS)
        ocean = self.sst.components(sst, season)
        air = self.height.step(np.c_[ocean, air], season, draws)
        return (ocean, air, draws), sst, self.height.field(air, season)


def _modes(field: xr.DataArray, count: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Area-weighted principal components, scaled to a mean variance of 1, and their basis."""
    grid, normal = Grid.of(field), climatology(field)
    anomaly = np.nan_to_num(field.values - normal[month_numbers(field) % 12])
    anomaly = anomaly.reshape(len(anomaly), -1)
    time = np.linspace(-1, 1, len(anomaly))
    anomaly -= np.outer(time, time @ anomaly / (time @ time))
    weighted = anomaly * grid.areas.ravel()
    variance, vectors = np.linalg.eigh(weighted @ anomaly.T)
    variance, vectors = variance[: -count - 1 : -1], vectors[:, : -count - 1 : -1]
    if not variance[-1] > 1e-10 * variance[0]:
        raise TradewindError(f"'{field.name}' has fewer than {count} modes. Ask for fewer.")
    spread = np.sqrt(variance / variance.mean() * len(anomaly))
    patterns = (vectors / spread).T @ anomaly
    projection = weighted.T @ (vectors * spread / variance)
    return vectors * spread, {
        "lat": grid.lat,
        "lon": grid.lon,
        "climatology": normal,
        "patterns": patterns.reshape(count, *grid.shape),
        "projection": projection,
    }


def _regress(
    target: np.ndarray, predictors: np.ndarray, month: np.ndarray
) -> dict[str, np.ndarray]:
    """For each calendar month, ridge coefficients and a root of the residual covariance."""
    operators, noises = [], []
    for season in range(12):
        weight = _SEASON[np.abs((month - season + 6) % 12 - 6)]
        weighted = predictors.T * weight / weight.sum()
        penalty = _RIDGE * np.eye(predictors.shape[1])
        operators.append(np.linalg.solve(weighted @ predictors + penalty, weighted @ target))
        residual = target - predictors @ operators[-1]
        variance, vectors = np.linalg.eigh(np.cov(residual.T, aweights=weight))
        noises.append(vectors * np.sqrt(variance.clip(0)) @ vectors.T)
    return {"operator": np.stack(operators), "noise": np.stack(noises)}
