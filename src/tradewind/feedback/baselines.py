"""Linear learners that a network has to beat."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tradewind.climate.grids import GLOBAL

_SHARES = (GLOBAL.areas / GLOBAL.areas.sum()).astype(np.float32)
_BLOCK = 4
_PENALTIES = np.logspace(-2, 2, 13)
"""In units of the mean eigenvalue."""


@dataclass(frozen=True)
class Linear:
    """A response that is a weighted sum of the cells of the global grid. It is a `Learner`."""

    gradient: np.ndarray
    """W m-2 K-1 for each cell."""
    intercept: float

    def __call__(self, maps: np.ndarray) -> np.ndarray:
        return maps.reshape(1, len(maps), -1) @ self.gradient.ravel() + self.intercept

    @classmethod
    def global_mean(cls, x: np.ndarray, y: np.ndarray) -> Self:
        """One feedback, whatever the pattern."""
        slope, intercept = np.polyfit(np.tensordot(x, _SHARES).astype(float), y.astype(float), 1)
        return cls(slope * _SHARES, intercept)

    @classmethod
    def ridge(cls, x: np.ndarray, y: np.ndarray, x_val: np.ndarray, y_val: np.ndarray) -> Self:
        """Ridge regression on blocks of 4 x 4 cells, with the penalty that does best on `_val`.

        The penalty draws each block's feedback toward a uniform one, which is itself free.
        """
        blocks, held = _block_sums(x), _block_sums(x_val)
        uniform = np.c_[blocks.sum(axis=1), np.ones(len(x))]
        fitted = np.linalg.lstsq(uniform, np.c_[blocks, y])[0]
        rest = np.c_[blocks, y] - uniform @ fitted
        variances, axes = np.linalg.eigh(rest[:, :-1].T @ rest[:, :-1])
        scores = axes.T @ (rest[:, -1] @ rest[:, :-1])
        local = scores / (variances + variances.mean() * _PENALTIES[:, None]) @ axes.T
        slopes, intercepts = fitted[:, -1:] - fitted[:, :-1] @ local.T
        gains = local + slopes[:, None]
        best = np.square(gains @ held.T + intercepts[:, None] - y_val).mean(axis=1).argmin()
        cells = np.kron(gains[best].reshape(-1, GLOBAL.shape[1] // _BLOCK), np.ones((_BLOCK,) * 2))
        return cls((cells * _SHARES).astype(np.float32), intercepts[best])


def _block_sums(maps: np.ndarray) -> np.ndarray:
    """Each block's share of the global mean."""
    columns = GLOBAL.shape[1]
    rows = np.einsum(
        "nijx,ijx->nix",
        maps.reshape(len(maps), -1, _BLOCK, columns),
        _SHARES.reshape(-1, _BLOCK, columns),
    )
    return (rows.reshape(-1, _BLOCK) @ np.ones(_BLOCK)).reshape(len(maps), -1)
