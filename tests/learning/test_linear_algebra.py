"""The shared EOF and ridge routines, against NumPy's SVD and scikit-learn's Ridge."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tradewind.learning.linear_algebra import leading_eofs, solve_ridge

SEEDS, SIZES = st.integers(0, 2**32 - 1), st.integers(2, 30)
MULTIPLES = np.logspace(-4, 2, 7)


def ridge_coefficients(x, y, penalty, weights=None):
    return Ridge(penalty, fit_intercept=False, solver="svd").fit(x, y, weights).coef_.T


@pytest.mark.parametrize("partial", [False, True])
@given(seed=SEEDS, times=SIZES, cells=SIZES, count=st.integers(1, 6))
def test_eofs_are_the_singular_vectors_of_the_weighted_anomalies(
    partial, seed, times, cells, count
):
    rng = np.random.default_rng(seed)
    anomaly, areas = rng.normal(size=(times, cells)), rng.uniform(0.1, 1, cells)
    count = min(count, times, cells)
    left, singular, _ = np.linalg.svd(anomaly * np.sqrt(areas))

    eigenvalues, components = leading_eofs(anomaly * areas @ anomaly.T, count, partial=partial)

    np.testing.assert_allclose(eigenvalues, singular[:count] ** 2, atol=1e-10)
    signs = np.sign(np.sum(components * left[:, :count], axis=0))
    np.testing.assert_allclose(components * signs, left[:, :count], atol=1e-8)


def test_eofs_keep_the_signs_that_seeded_emulator_runs_depend_on():
    anomaly = np.random.default_rng(0).normal(size=(60, 80))
    gram = anomaly @ anomaly.T
    expected = np.linalg.eigh(gram).eigenvectors[:, ::-1][:, :12]
    np.testing.assert_array_equal(leading_eofs(gram, 12)[1], expected)


@pytest.mark.parametrize("partial", [False, True])
def test_there_is_at_most_one_mode_for_each_time(partial):
    eigenvalues, components = leading_eofs(np.diag([1.0, 3, 2]), 5, partial=partial)
    assert eigenvalues == pytest.approx([3, 2, 1]) and components.shape == (3, 3)


@given(seed=SEEDS, samples=SIZES, predictors=SIZES, penalty=st.floats(1e-3, 1e3))
def test_one_penalty_fits_several_weighted_targets(seed, samples, predictors, penalty):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(samples, predictors)), rng.normal(size=(samples, 3))
    weights = rng.uniform(0.1, 1, samples)
    found = solve_ridge(x.T * weights @ x, x.T * weights @ y, penalty)
    np.testing.assert_allclose(found, ridge_coefficients(x, y, penalty, weights), atol=1e-8)


@given(seed=SEEDS, samples=SIZES, predictors=SIZES, collinear=st.booleans())
def test_candidate_penalties_give_the_same_fits_from_either_gram_matrix(
    seed, samples, predictors, collinear
):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(samples, predictors)), rng.normal(size=samples)
    if collinear:
        x[:, 1] = x[:, 0]
    # The eigenvalues of both Gram matrices add up to the sum of squares of x.
    expected = np.transpose([ridge_coefficients(x, y, p) for p in MULTIPLES * np.sum(x**2)])

    def penalties(eigenvalues):
        return MULTIPLES * eigenvalues.sum()

    np.testing.assert_allclose(solve_ridge(x.T @ x, x.T @ y, penalties), expected, atol=1e-8)
    np.testing.assert_allclose(x.T @ solve_ridge(x @ x.T, y, penalties), expected, atol=1e-8)


def test_importing_the_module_does_not_import_torch():
    script = "import sys, tradewind.learning.linear_algebra; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
