"""The tests, ranges and spectra against SciPy and NumPy, and their invariances."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from scipy import signal, stats

from tests.fields import series
from tradewind import TradewindError
from tradewind.climate.regions import GLOBE
from tradewind.diagnostics.teleconnection.bootstrap import draws, interval
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.responses import (
    composite_estimate,
    difference,
    pooled_responses,
    response,
    responses,
)
from tradewind.diagnostics.teleconnection.scores import pool
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.significance import q_values
from tradewind.diagnostics.teleconnection.spectrum import anomalies, spectrum
from tradewind.diagnostics.teleconnection.winters import Winters

PHASE = np.resize([1, 0, -1, 0, 1, -1, 1], 30)
WARM, COLD = PHASE == 1, PHASE == -1
QUICK = Statistics(samples=100)


def noise(seed, members=3):
    return np.random.default_rng(seed).normal(5500, 30, (members, PHASE.size, 4, 6))


def winters(values, forced=True, phase=PHASE, first=1950, detrend=False):
    years = {"winter": first + np.arange(phase.size)}
    grid = {"lat": [25.0, 40, 55, 70], "lon": np.arange(6) * 60.0}
    maps = xr.DataArray(values, years | grid, ("member", "winter", "lat", "lon"))
    events = xr.Dataset({"phase": ("winter", phase), "index": ("winter", 1.5 * phase)}, years)
    return Winters.of(maps, events, forced, detrend)


def welch(values):
    return stats.ttest_ind(values[WARM], values[COLD], equal_var=False).pvalue


def test_a_forced_winter_is_one_case_and_the_papers_test_pools_them():
    values = noise(0)
    found = response(winters(values), "c")
    np.testing.assert_allclose(found.c, values[:, WARM].mean((0, 1)) - values[:, COLD].mean((0, 1)))
    np.testing.assert_allclose(found.c_p_value, welch(values.mean(0)))
    centred = values - values.mean(1, keepdims=True)
    pools = (centred[:, phase].reshape(-1, 4, 6) for phase in (WARM, COLD))
    pooled = stats.ttest_ind(*pools, equal_var=False).pvalue
    np.testing.assert_allclose(found.c_pooled_p_value, pooled)
    np.testing.assert_allclose(response(winters(values, forced=False), "c").c_p_value, pooled)


def test_false_discovery_control_is_scipys_for_each_map_and_skips_missing_points():
    p = np.random.default_rng(0).random((2, 5, 8)) ** 3
    p[1, 0] = np.nan
    q = q_values(xr.DataArray(p, dims=("map", "lat", "lon"))).values
    np.testing.assert_allclose(q[0].ravel(), stats.false_discovery_control(p[0].ravel()))
    np.testing.assert_allclose(q[1, 1:].ravel(), stats.false_discovery_control(p[1, 1:].ravel()))
    assert np.isnan(q[1, 0]).all()


def test_forced_records_are_compared_winter_by_winter_on_those_that_they_share():
    first, second = noise(1), noise(2, members=1)
    longer = winters(np.c_["1", noise(3)[:, :7], first], phase=np.r_[PHASE[:7], PHASE], first=1943)
    found = difference(longer, winters(second), "d")
    apart = first.mean(0) - second[0]
    np.testing.assert_allclose(found.d_p_value.sel(events="composite"), welch(apart))
    np.testing.assert_allclose(found.d.sel(events="la_nina"), apart[COLD].mean(0) - apart.mean(0))
    np.testing.assert_allclose(found.d[0] - found.d[1], found.d[2])


@given(st.integers(100, 2500), st.integers(2, 25), st.integers(2, 25), st.integers(0, 99))
def test_the_range_is_that_of_a_plain_loop(samples, warm, cold, seed):
    values, settings = noise(seed), Statistics(samples=samples, seed=seed)
    values[1, 0, 2, 3] = np.nan
    found = interval(winters(values), (warm, cold), settings)
    centred = values - values.mean(1, keepdims=True)
    pools = [centred[:, phase].reshape(-1, 4, 6) for phase in (WARM, COLD)]
    picks = draws(tuple(map(len, pools)), (warm, cold), settings)
    expected = np.quantile(pools[0][picks[0]].mean(1) - pools[1][picks[1]].mean(1), [0.05, 0.95], 0)
    np.testing.assert_allclose([found.lower, found.upper], expected, atol=1e-4)
    assert found.width.isnull().sum() == 1


@examples(max_examples=5)
@given(st.integers(1, 5), st.floats(0.1, 10), st.floats(-5000, 5000))
def test_scores_ignore_the_seam_a_common_scale_and_a_models_mean(roll, scale, offset):
    model, observed = (noise(seed, n) + 40 * PHASE[:, None, None] for seed, n in ((0, 3), (1, 1)))
    plain = evaluate(winters(model), winters(observed), QUICK)
    moved = [winters(scale * np.roll(v, roll, -1)) for v in (model + offset, observed)]
    found = evaluate(*moved, QUICK).roll(lon=-roll)
    for name in found:
        if name.startswith(("lower", "upper", "width_d", "prediction", "trend")) or name == "width":
            found[name] = found[name] / scale
    assert found.mean_bias / scale == pytest.approx(float(plain.mean_bias) + offset, abs=1e-3)
    names = [name for name in plain if "bias" not in name]
    xr.testing.assert_allclose(found[names], plain[names], atol=1e-3)


@examples(max_examples=10)
@given(st.floats(-50, 50), st.booleans())
def test_a_linear_trend_changes_no_detrended_result(slope, forced):
    values = noise(0) + 40 * PHASE[:, None, None]
    trend = slope * np.arange(PHASE.size)[:, None, None] * np.arange(6)
    plain, warmed = (responses(winters(v, forced, detrend=True)) for v in (values, values + trend))
    xr.testing.assert_allclose(plain, warmed, atol=1e-6)


def test_the_trend_is_fitted_with_the_index_and_so_takes_none_of_the_response():
    phase = np.repeat([1, 0, -1], 10)
    values = np.broadcast_to((40 * phase + 3 * np.arange(30))[:, None, None], (1, 30, 4, 6)) + 0.0
    phase[[3, 25]], values[:, 3], values[:, 25] = 0, 9, 75
    np.testing.assert_allclose(winters(values, phase=phase, detrend=True).composite(), 80)


def test_the_regression_without_a_trend_is_scipys():
    values = noise(0, members=1)
    found = responses(winters(values)).isel(lat=1, lon=2)
    expected = stats.linregress(1.5 * PHASE, values[0, :, 1, 2])
    assert found.regression == pytest.approx(expected.slope)
    assert found.regression_p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("forced", "members"), [(True, 4), (False, 2), (False, 9)])
def test_streamed_members_give_what_all_of_them_in_memory_give(forced, members):
    model = winters(noise(0, members) + 40 * PHASE[:, None, None], forced, detrend=True)
    pooled = pool(model.members(), winters(noise(1, 1), detrend=True), GLOBE)
    found, expected = pooled_responses(pooled), responses(model)
    # The events of many free members are tested in batches, which estimate the same error.
    names = [name for name in found if members < 9 or not name.startswith("composite_")]
    xr.testing.assert_allclose(found[names], expected[names])
    errors = composite_estimate(pooled).variance / composite_estimate(model).variance
    assert errors.mean() == pytest.approx(1, abs=0.1)


def test_widths_are_compared_for_the_events_that_both_records_have():
    values = noise(0, members=1)
    found = evaluate(winters(values[:, :14], phase=PHASE[:14]), winters(values), QUICK)
    assert not found.width_difference.any() and found.width_ratio == 1


def test_the_flags_say_on_which_side_the_observations_lie():
    observed = noise(1, members=1)
    observed[:, :, 0] += 200 * PHASE[:, None]
    observed[:, :, 1] -= 200 * PHASE[:, None]
    observed[:, :, 2] *= 10
    found = evaluate(winters(noise(0)), winters(observed), QUICK)
    for name in (f"observed_outside_{end}" for end in ("range", "bootstrap_range", "members")):
        assert found[name][:2].values.tolist() == [[1] * 6, [-1] * 6]
    assert (found.observed_width_outside_members[2] == 1).all()
    alone = evaluate(winters(noise(0, members=1)), winters(observed), QUICK)
    assert alone.observed_outside_members.isnull().all()


def test_too_few_events_and_other_years_are_named():
    with pytest.raises(TradewindError, match="2 positive and 1 negative years are too few"):
        winters(noise(0)[:, :5], phase=PHASE[:5])
    with pytest.raises(TradewindError, match=r"1950-1979.*not among.*2000-2029"):
        difference(winters(noise(0)), winters(noise(1), first=2000), "d")


def test_a_map_without_any_test_has_no_q_values():
    assert q_values(xr.DataArray(np.full((2, 3), np.nan), dims=("lat", "lon"))).isnull().all()


@pytest.mark.parametrize("years", [12, 110])
def test_the_spectrum_is_scipys(years):
    members = [series(values) for values in np.random.default_rng(0).normal(size=(3, 12 * years))]
    found = spectrum(members, 20)
    size = min(240, 12 * years)
    frequency, each = signal.welch(
        np.array([anomalies(m) for m in members]), 12, "hann", size, nfft=240
    )
    np.testing.assert_allclose(found.frequency, frequency[1:-1])
    np.testing.assert_allclose(found.spectrum, each.mean(0)[1:-1])
    np.testing.assert_allclose(found.spectrum_spread, each.std(0, ddof=1)[1:-1])


def test_red_noise_has_its_own_reference_spectrum_and_a_seasonal_cycle_has_none():
    red = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(10, 2400)))
    cycle = 27 + np.cos(np.arange(2400) * np.pi / 6)
    found = spectrum([series(member + cycle) for member in red], 20)
    assert found.autocorrelation == pytest.approx(0.8, abs=0.02)
    for kind in ("", "normalised_"):
        ratio = found[f"{kind}spectrum"] / found[f"{kind}red_noise"]
        assert ratio.median() == pytest.approx(1, abs=0.05)
    assert spectrum([series(cycle)], 20).normalised_spectrum.isnull().all()
