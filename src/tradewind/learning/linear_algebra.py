"""The EOF analysis and the ridge regression that the studies share. It imports no torch.

Both functions start from a Gram matrix, so that each caller centres and weights its own data and
chooses the smaller of the two possible products.
"""

from collections.abc import Callable

import numpy as np

# SciPy imports `scipy.linalg` on first use, which keeps it out of reading a configuration.
import scipy


def leading_eofs(
    gram: np.ndarray, count: int, *, partial: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Find the leading modes of an empirical orthogonal function (EOF) analysis.

    For anomalies X (time, cell) and a diagonal matrix A of cell areas, the eigenvectors of X A X'
    are the principal components, and projecting X onto one gives its EOF pattern. This is much
    cheaper than decomposing the covariance of the cells when there are fewer times than cells.

    Parameters
    ----------
    gram
        The matrix X A X', of shape (time, time).
    count
        The number of modes. At most one is returned for each time.
    partial
        Whether to compute only those modes, which is faster when they are few. An eigenvector's
        sign is arbitrary and the two solvers choose differently, so a caller that does not fix
        the signs itself gets different results if this changes.

    Returns
    -------
    eigenvalues : numpy.ndarray
        Each mode's area-weighted sum of squares, largest first, of shape (mode,).
    components : numpy.ndarray
        The principal components as orthonormal columns, of shape (time, mode).
    """
    if partial:
        wanted = (max(len(gram) - count, 0), len(gram) - 1)
        eigenvalues, vectors = scipy.linalg.eigh(gram, subset_by_index=wanted)
    else:
        eigenvalues, vectors = np.linalg.eigh(gram)
    # Both solvers return the smallest eigenvalue first.
    return eigenvalues[: -count - 1 : -1], vectors[:, : -count - 1 : -1]


def solve_ridge(
    gram: np.ndarray, moments: np.ndarray, penalty: float | Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Solve the normal equations of ridge regression, (gram + penalty I) w = moments.

    With `gram` = X'X and `moments` = X'y, w minimises |y - X w|^2 + penalty |w|^2. With fewer
    samples than predictors it is cheaper to pass X X' and y, and to multiply the result by X'.
    No intercept is fitted, so centre X and y first.

    Parameters
    ----------
    gram
        A symmetric, positive semi-definite matrix of shape (n, n).
    moments
        The right-hand side, of shape (n,). With a single penalty it may be (n, target).
    penalty
        One positive penalty, or a function from the eigenvalues of `gram` to an array of
        candidate penalties, which lets them scale with the variance of the data.

    Returns
    -------
    numpy.ndarray
        The coefficients: shaped like `moments` for a single penalty, and otherwise (n, penalty).
    """
    if not callable(penalty):
        return np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
    # A penalty only shifts the eigenvalues, so one decomposition serves every candidate.
    eigenvalues, vectors = np.linalg.eigh(gram)
    scores = vectors.T @ moments
    return vectors @ (scores[:, None] / (eigenvalues[:, None] + penalty(eigenvalues)))
