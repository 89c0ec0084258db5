"""The least-squares fit of each cell's seasonal means to an index and a linear trend."""

from dataclasses import dataclass

import numpy as np


def design(years: np.ndarray, index: np.ndarray | None = None, trend: bool = True) -> np.ndarray:
    """Return the regressors as columns: a constant, the year and the index, each centred.

    Parameters
    ----------
    years
        The year of each season.
    index
        The index of each season, if it is to be fitted.
    trend
        Whether to fit the year.
    """
    columns = [
        column - column.mean() for column in (years if trend else None, index) if column is not None
    ]
    return np.column_stack([np.ones(years.size), *columns])


def residual_basis(regressors: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that span all that the regressors cannot explain.

    Applied to years of independent noise they give independent samples of it, which ordinary
    residuals are not.

    Parameters
    ----------
    regressors
        Shape (year, regressor).
    """
    return np.linalg.qr(regressors, "complete").Q[:, regressors.shape[1] :].T


def residuals(values: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """Return what a least-squares fit leaves, in the shape and the precision of the values.

    Parameters
    ----------
    values
        Shape (year, cell). In single precision, they should have had their mean removed.
    regressors
        Shape (year, regressor).
    """
    basis = np.linalg.qr(regressors).Q.astype(values.dtype)
    fitted = basis @ (basis.T @ values)
    return np.subtract(values, fitted, out=fitted)


@dataclass(frozen=True)
class Fit:
    """The sums behind each cell's slope on the index. Adding two fits pools their years."""

    products: np.ndarray
    """Of the field with the part of the index that the other regressors leave."""
    index_squares: float
    residual_squares: np.ndarray
    freedom: int
    """The residuals' degrees of freedom."""

    @classmethod
    def of(
        cls, values: np.ndarray, regressors: np.ndarray, left: np.ndarray | None = None
    ) -> "Fit":
        r"""Fit every cell.

        Parameters
        ----------
        values
            Anomalies, in the shape (year, cell). A cell with a missing year is missing.
        regressors
            From `design`, with the index last.
        left
            The `residuals` of this fit, if the caller has them already.

        Returns
        -------
        Fit
            Its `slope` is in the units of `values` for one unit of the index.

        Notes
        -----
        With the year :math:`y` and the index :math:`x_y`, the slope is :math:`\beta` in

        .. math:: Z_y = a + b y + \beta x_y + e_y

        Examples
        --------
        >>> years, index = np.arange(5), np.array([1.0, -1, 0, 2, -2])
        >>> heights = 3 * years + 20 * index
        >>> Fit.of(heights[:, None], design(years, index)).slope.round(6).tolist()
        [20.0]
        """
        own = residuals(regressors[:, -1], regressors[:, :-1])
        left = residuals(values, regressors) if left is None else left
        return cls(
            (own.astype(values.dtype) @ values).astype(float),
            float(own @ own),
            np.einsum("yc,yc->c", left, left).astype(float),
            len(values) - regressors.shape[1],
        )

    def __add__(self, other: "Fit") -> "Fit":
        return Fit(
            self.products + other.products,
            self.index_squares + other.index_squares,
            self.residual_squares + other.residual_squares,
            self.freedom + other.freedom,
        )

    @property
    def slope(self) -> np.ndarray:
        """The change of the field for one unit of the index."""
        return self.products / self.index_squares

    @property
    def variance(self) -> np.ndarray:
        """The variance of the years about the fit."""
        return self.residual_squares / self.freedom
