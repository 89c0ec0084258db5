import numpy as np
import pytest
from scipy.signal import fftconvolve
from scipy.special import binom

from tradewind.diagnostics.teleconnection.regression import design, residuals
from tradewind.diagnostics.teleconnection.slow_changes import (
    lag_one,
    squared_errors,
    strength_changes,
)

YEARS = np.arange(45)


@pytest.mark.parametrize("d", [0, 0.3])
def test_the_errors_of_mean_and_trend_are_those_of_simulated_long_memory(d):
    # Fractional integration is the binomial series of (1 - B)^-d.
    lags = np.arange(3000)
    response = np.abs(binom(-d, lags)) if d else np.r_[1, 0 * lags[1:]]
    white = np.random.default_rng(0).standard_normal((lags.size + 44, 1500))
    records, regressors = fftconvolve(white, response[:, None], "valid", 0), design(YEARS)
    true = np.mean(np.polyfit(YEARS - 22, records, 1)[::-1] ** 2, 1)
    found = squared_errors(residuals(records, regressors), regressors, d / (1 - d))
    np.testing.assert_allclose(found.mean(1) / 1500, true, rtol=0.15)


def test_white_noise_has_no_memory_once_its_mean_and_trend_are_removed():
    white = np.random.default_rng(1).standard_normal((45, 2000))
    assert lag_one(residuals(white, design(YEARS))) == pytest.approx(0, abs=0.015)


def test_the_slowest_change_of_strength_is_that_of_a_drifting_index():
    index = (-1.0) ** YEARS * np.exp(0.1 * np.cos(np.pi * (YEARS + 0.5) / 45))
    changes = strength_changes(index)
    assert changes[0] == pytest.approx(0.1 * np.sqrt(45 / 2), rel=0.02)
    assert np.abs(changes[1:]).max() < 0.1 * changes[0]
