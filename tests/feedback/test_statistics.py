import numpy as np
import pytest
import xarray as xr
from pydantic import ValidationError
from scipy.signal import lfilter

from tests.feedback.studies import SHARE, slopes
from tradewind import TradewindError
from tradewind.climate.grids import GLOBAL
from tradewind.feedback import (
    anomalies,
    fluxes,
    monitor,
    regions,
    satellite,
    skill,
    splits,
    spread,
    uncertainty,
)
from tradewind.feedback.baselines import Linear
from tradewind.feedback.settings import FeedbackSettings
from tradewind.feedback.weakening import weakening
from validation import feedback_worlds

YEARS = np.arange(1981, 2025)


def p_value(seed, change, extrapolation=0):
    noise = lfilter([1], [1, -0.3], np.random.default_rng(seed).normal(0, 0.1, (2, YEARS.size)))
    warming = 0.02 * (YEARS - 2002) + noise[0]
    response = -2 * warming + change * warming * (YEARS > 2002) + noise[1]
    annual = xr.Dataset(
        {"temperature": ("year", warming), "response": ("year", response)}, {"year": YEARS}
    )
    annual["response"] = annual.response.expand_dims("seed", -1)
    result = weakening(annual.expand_dims("product"), [2010], 2024, 5, seed, extrapolation)
    return result.weakening_p_value.item()


def test_the_weakening_test_has_its_nominal_size_under_red_noise_and_detects_a_change():
    assert 0.04 <= np.mean([p_value(seed, 0) < 0.1 for seed in range(150)]) <= 0.16
    assert np.mean([p_value(seed, 2) < 0.1 for seed in range(20)]) > 0.8
    assert p_value(0, 2) < 0.1 < p_value(0, 2, extrapolation=2)


def test_the_default_test_allows_for_choosing_the_minimum_and_the_simple_one_does_not():
    null, changed = (
        np.less([feedback_worlds.p_values(seed, 0.3, change) for seed in range(count)], 0.05)
        for change, count in ((0, 40), (3, 10))
    )
    assert null[:, 0].mean() <= 0.1 < null[:, 1].mean()
    assert changed[:, 0].mean() >= 0.5


def test_the_minimum_is_found_among_products_that_start_in_different_years():
    years = np.arange(1950, 2025)
    random = np.random.default_rng(0)
    warming = 0.02 * (years - 1990) + random.normal(0, 0.1, years.size)
    response = -warming - 0.04 * (years.clip(1975, 2005) - 1990) + random.normal(0, 0.01, 75)
    one = xr.Dataset({"temperature": ("year", warming), "response": ("year", response)})
    one = one.assign(response=one.response.expand_dims(seed=2), year=years)
    annual = xr.concat([one, one.where(one.year >= 1990)], "product")
    result = weakening(annual, list(range(1979, 2024)), 2024, 5, 0)
    direct = slopes(response, warming)
    assert result.weakening_windows.values.tolist() == [1979 + direct.argmin(), 2024]
    assert result.weakening == pytest.approx(direct[-1] - direct.min())
    assert result.weakening_lower < result.weakening < result.weakening_upper


def test_errors_split_into_those_of_the_model_and_of_the_noise():
    random = np.random.default_rng(0)
    warming = 0.02 * np.arange(60) + random.normal(0, 0.1, (200, 1, 60))
    response = random.normal(0, 0.3, (200, 1, 1)) * warming + random.normal(0, 0.2, warming.shape)
    dims = ("member", "year")
    runs = [
        xr.Dataset(
            {
                "temperature": (dims, t),
                "response": (dims, r),
                "maps": ((*dims, "lat", "lon"), t[..., None, None]),
            }
        )
        for t, r in zip(warming, response, strict=True)
    ]
    errors = uncertainty.error_model(skill.window_errors(lambda x: np.zeros((1, len(x))), runs))
    assert errors.model_error == pytest.approx(0.3, rel=0.15)
    assert errors.response_error == pytest.approx(0.2, rel=0.1)


def test_the_interval_adds_in_quadrature_and_a_single_product_takes_the_largest_spread():
    values = -2 + np.array([[0.1, 0.1], [np.nan, -0.1]])[..., None] + [0.2, -0.2]
    each = xr.Dataset(
        {"feedback_by_seed": (("product", "year", "seed"), values), "leverage": ("product", [2, 2])}
    )
    each = each.assign(pattern=xr.DataArray([[1]], dims=GLOBAL.dims))
    each["coldest"] = each["warmest"] = 0 * each.leverage
    errors = xr.Dataset({"model_error": 0.3, "centred_model_error": 0, "response_error": 0.05})
    errors["unseen_model_error"] = "unseen_model", [0.3, 0.4]
    errors["raw_gradient"] = each.pattern.expand_dims("stage")
    errors["training_range"] = "end", [-1, 1]
    result = uncertainty.interval(each, errors)
    np.testing.assert_allclose(result.uncertainty.T, [[0.08**0.5, 0.02**0.5, 0.3, 0.1, 0]] * 2)
    np.testing.assert_allclose(result.feedback_upper, -2 + 1.6449 * 0.2**0.5, atol=1e-4)
    # With one model, the error on its unseen members still widens the interval, under another name.
    alone = uncertainty.interval(each, errors.drop_vars("unseen_model_error"))
    assert alone.uncertainty.sel(source="models").isnull().all()
    np.testing.assert_allclose(alone.feedback_upper, result.feedback_upper)


@pytest.mark.parametrize("bend", [0, 0.3])
def test_extrapolation_is_the_nonlinearity_since_the_last_window_in_the_training_range(bend):
    """R = -2 T + bend T^2 on a steady warming has the slope -2 + 2 bend (mean T) in a window."""
    warming = xr.DataArray(0.02 * np.arange(YEARS.size), {"year": YEARS})
    maps = warming * xr.DataArray([[1.0]], dims=GLOBAL.dims)
    record = xr.Dataset({"maps": maps, "temperature": warming, "observed": 1 + 0 * warming})
    response = (-2 * warming + bend * warming**2).expand_dims("seed", -1)
    each = monitor.feedback(record, response, maps).expand_dims("product")
    training_range = xr.DataArray([0, warming.sel(year=2014)])
    found = uncertainty.extrapolation(
        each, xr.full_like(maps[0].drop_vars("year"), -2), training_range
    )
    np.testing.assert_allclose(found, 2 * bend * 0.02 * (found.year - 2014).clip(0), atol=1e-6)


def test_the_baselines_recover_linear_responses():
    random = np.random.default_rng(0)
    x = np.kron(random.normal(size=(400, 4, 4)), np.ones((16, 32))).astype("float32")
    y = np.tensordot(x, SHARE * np.where(GLOBAL.points[0] > 0, 3, -5)) + 1
    np.testing.assert_allclose(Linear.ridge(x[:300], y[:300], x[300:], y[300:])(x)[0], y, atol=0.01)
    np.testing.assert_allclose(
        Linear.global_mean(x, -2 * np.tensordot(x, SHARE)).gradient, -2 * SHARE, rtol=1e-4
    )


def test_fine_tuning_years_split_as_in_the_paper_but_in_blocks():
    roles = splits.split_years(np.arange(1870, 2015), 5, seed=0)
    assert np.bincount(roles).tolist() == [70, 35, 40]
    assert (roles.reshape(-1, 5) == roles[::5, None]).all()
    assert np.bincount(splits.split_years(np.arange(145), 1, seed=0)).tolist() == [70, 35, 40]


def test_satellite_records_that_do_not_meet_are_refused_and_a_short_one_has_no_window():
    net = xr.DataArray(np.linspace(0, 1, YEARS.size), {"year": YEARS})
    with pytest.raises(TradewindError, match="does not reach"):
        satellite.join(net[:10], net[11:])
    result = satellite.feedback(net[20:], 3 * net, net)
    assert result.satellite_feedback.isnull().all()
    assert result.satellite_record_feedback == pytest.approx(-2)
    assert result.satellite_record_years.values.tolist() == [2001, 2024]


def test_the_permutation_test_has_its_nominal_size_and_the_papers_band_does_not():
    runs = xr.DataArray(np.random.default_rng(0).normal(size=(15, 1000)), dims=("member", "year"))
    result = fluxes.compare(runs[:5], runs[5:], seed=0)
    low, _, high = result.control_quantiles
    assert 0.1 < ((runs[:5].mean("member") < low) | (runs[:5].mean("member") > high)).mean() < 0.25
    assert 0.03 < (result.perturbation_p_value < 0.05).mean() < 0.07
    assert (fluxes.compare(runs[:5] + 4, runs[5:], seed=0).perturbation_p_value < 0.05).all()


def test_the_papers_spreads_give_its_shares():
    shares = spread.partition(0.43, 0.30, 0.43 * 0.2**0.5, 0.85)
    np.testing.assert_allclose(shares, [0.5, 0.3, 0.17, 0.03], atol=0.015)


@pytest.mark.parametrize(("differing", "share"), [("land", 1), ("ocean", 0)])
def test_the_spread_is_traced_to_land_or_ocean(differing, share):
    warming = xr.DataArray(np.linspace(0, 1, 30), {"year": YEARS[:30]})
    everywhere = (warming * xr.ones_like(regions.mask("land"), float)).to_dataset(name="maps")
    everywhere["temperature"] = warming
    records = [
        anomalies.with_maps(everywhere, everywhere.maps * (1 + gain * regions.mask(differing)))
        for gain in (0, 0.5)
    ]
    learner = Linear(SHARE * np.where(regions.mask("land"), -4, 1), 0)
    assert spread.from_temperature(learner, records).land_share == pytest.approx(share, abs=1e-4)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"leave_models_out": True}, "two `models`"),
        ({"weakened_since": 2010, "weakened_by": 2000}, "must come after"),
        ({"window": 12, "block": 10}, "twice `block`"),
        ({"scenario_end": 2014}, "2015"),
        ({"sweep": ["hpt9"]}, "hpt5"),
        ({"fine_tuning": {"models": "A", "years": (1985, 2020)}}, "within `fine_tuning.years`"),
        (
            {"simulations": {"s": {"model": "A", "experiment": "amip", "years": (1979, 2014)}}},
            "forcing",
        ),
    ],
)
def test_impossible_settings_are_refused(wrong, cause):
    with pytest.raises(ValidationError, match=cause):
        FeedbackSettings(models="A", products="p", **wrong)
