"""Linear models of the radiative response: the baselines for the networks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tradewind.climate.grids import GLOBAL
from tradewind.learning.linear_algebra import solve_ridge

_SHARES = (GLOBAL.areas / GLOBAL.areas.sum()).astype(np.float32)
_BLOCK = 4
_PENALTIES = np.logspace(-2, 2, 13)
"""The candidate ridge penalties, as multiples of the mean eigenvalue of the Gram matrix."""


@dataclass(frozen=True)
class Linear:
    """A radiative response that is a weighted sum of the cells of the global grid.

    An instance is a `Learner` with a single seed.

    Parameters
    ----------
    gradient
        The response to warming in each cell (lat, lon), in W m-2 K-1.
    intercept
        The response to no anomaly, in W m-2.
    """

    gradient: np.ndarray
    intercept: float

    def __call__(self, maps: np.ndarray) -> np.ndarray:
        """Return the response (1, sample) in W m-2 to anomalies (sample, lat, lon) in K."""
        return maps.reshape(1, len(maps), -1) @ self.gradient.ravel() + self.intercept

    @classmethod
    def global_mean(cls, x: np.ndarray, y: np.ndarray) -> Self:
        """Regress the response on global-mean temperature, which ignores the warming pattern.

        Parameters
        ----------
        x
            Temperature anomalies (sample, lat, lon) on the global grid, in K.
        y
            The radiative response (sample,), in W m-2.
        """
        slope, intercept = np.polyfit(np.tensordot(x, _SHARES).astype(float), y.astype(float), 1)
        return cls(slope * _SHARES, intercept)

    @classmethod
    def ridge(cls, x: np.ndarray, y: np.ndarray, x_val: np.ndarray, y_val: np.ndarray) -> Self:
        """Fit a ridge regression on blocks of 4 x 4 cells.

        The penalty shrinks each block's feedback toward a uniform feedback, which is not itself
        penalised.

        Parameters
        ----------
        x
            Temperature anomalies (sample, lat, lon) on the global grid, in K.
        y
            The radiative response (sample,), in W m-2.
        x_val, y_val
            Validation samples of the same form. The penalty with the lowest mean squared error on
            them is used.
        """
        blocks, blocks_val = block_sums(x), block_sums(x_val)
        # Regress out the global mean and the intercept first, so that neither is penalised.
        uniform = np.c_[blocks.sum(axis=1), np.ones(len(x))]
        fitted = np.linalg.lstsq(uniform, np.c_[blocks, y])[0]
        residuals = np.c_[blocks, y] - uniform @ fitted
        pattern, response = residuals[:, :-1], residuals[:, -1]
        gram, moments = pattern.T @ pattern, response @ pattern
        solutions = solve_ridge(gram, moments, lambda eigenvalues: eigenvalues.mean() * _PENALTIES)
        # Keep the copy: the rounding of the products below depends on the memory order.
        local = solutions.T.copy()
        # For each penalty, the uniform feedback and the intercept fit what the local terms leave.
        slopes, intercepts = fitted[:, -1:] - fitted[:, :-1] @ local.T
        gains = local + slopes[:, None]
        best = np.square(gains @ blocks_val.T + intercepts[:, None] - y_val).mean(axis=1).argmin()
        cells = np.kron(gains[best].reshape(-1, GLOBAL.shape[1] // _BLOCK), np.ones((_BLOCK,) * 2))
        return cls((cells * _SHARES).astype(np.float32), intercepts[best])


def block_sums(maps: np.ndarray) -> np.ndarray:
    """Return the contribution (sample, block) of each block of 4 x 4 cells to the global mean.

    Parameters
    ----------
    maps
        Values (sample, lat, lon) on the global grid.
    """
    columns = GLOBAL.shape[1]
    rows = np.einsum(
        "nijx,ijx->nix",
        maps.reshape(len(maps), -1, _BLOCK, columns),
        _SHARES.reshape(-1, _BLOCK, columns),
    )
    return (rows.reshape(-1, _BLOCK) @ np.ones(_BLOCK)).reshape(len(maps), -1)
