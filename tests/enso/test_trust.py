from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tests.fields import series
from tradewind.enso import boxes
from tradewind.enso.amplitude import amplitude
from tradewind.enso.baselines import apply_baselines, fit_baselines
from tradewind.enso.constraint import weigh
from tradewind.enso.emulation import learner_curve, validation_skill
from tradewind.enso.model_as_truth import model_as_truth, related, summarise
from tradewind.enso.settings import EnsoSettings
from tradewind.enso.significance import has_skill, significance
from tradewind.enso.uncertainty import calibrate, predict
from tradewind.synthetic.noise import recharge_oscillator

INSTITUTIONS = EnsoSettings(models="a", observations="b").institutions


def steady_enso(random, years):
    """The amplitudes of an ENSO whose true amplitude is always 1."""
    return amplitude(series(recharge_oscillator(random.normal(size=12 * years)), "1870-01"))


def smooth(random, year, count):
    values = random.normal(size=(count, 1, year.size)).cumsum(-1).cumsum(-1)
    return xr.DataArray(values, {"network": range(count), "product": ["p"], "year": year})


def test_chance_rarely_passes_for_skill_although_a_plain_test_is_fooled():
    random, declared, fooled = np.random.default_rng(0), [], []
    for seed in range(60):
        observed = steady_enso(random, 154).expand_dims(product=["p"])
        estimated = smooth(random, observed.year, 11)
        tested = significance(observed, estimated, 199, seed)
        declared.append(has_skill(tested, 0.05))
        fooled.append(xr.corr(estimated, observed, "year").max() > 1.645 / np.sqrt(125))
    assert np.mean(declared) <= 0.1 < 0.8 < np.mean(fooled)
    assert 3 < tested.effective_windows < 12


def test_a_real_link_passes_and_only_for_its_network():
    random = np.random.default_rng(1)
    observed = steady_enso(random, 154).expand_dims(product=["p"])
    estimated = xr.concat([observed + random.normal(0, 0.01, 125), 2 - observed], "network")
    tested = significance(observed, estimated, 999, 0)
    assert has_skill(tested, 0.05)
    assert tested.p_value.values.tolist() == [0.001, 1]


def test_sampling_noise_is_not_counted_as_emulator_error():
    actual = steady_enso(np.random.default_rng(2), 3000).swap_dims(year="sample")
    actual = actual.assign_coords(experiment=("sample", ["piControl"] * actual.size))
    drift = 0.2 * np.sqrt(2) * np.sin(actual.year / 80)
    perfect, wrong = (validation_skill(1 + size * drift, actual) for size in (1e-6, 1))
    assert perfect.emulator_error < 0.5 * perfect.validation_rmse
    assert wrong.emulator_error == pytest.approx(0.2, rel=0.15)


@given(seed=st.integers(0, 99))
def test_the_learner_curve_is_the_mean_over_every_choice_of_learners(seed):
    *outputs, actual = np.random.default_rng(seed).normal(size=(6, 7))
    squares = [
        np.mean([(np.mean(chosen, axis=0) - actual) ** 2 for chosen in combinations(outputs, n)])
        for n in range(1, 6)
    ]
    np.testing.assert_allclose(learner_curve(np.array(outputs), actual) ** 2, squares)


def calibrated(count, error=0.0, variability=0.0):
    weight = xr.DataArray(np.full(count, 1 / count), dims="network")
    return xr.Dataset(
        {
            "weight": weight,
            "plausibility": weight,
            "disagreement_scale": 1.0 if count > 1 else np.nan,
            "network_offset": 0 * weight,
            "anchor_offset": ("product", [0.0]),
            "emulator_error": error + 0 * weight,
            "relative_variability": variability,
        }
    )


def test_one_network_on_a_given_pattern_has_only_its_error_and_the_noise():
    found = predict(calibrated(1, 0.3, 0.2), xr.DataArray([2.0], dims="network"), 0.9)
    np.testing.assert_allclose(found.spread_by_source, [0, np.nan, 0.3, 0.4])
    assert found.projection_upper == pytest.approx(2 + 1.645 * 0.5, abs=1e-3)


def calibrate_on(signs, outputs, raw):
    """Networks that follow or oppose the observations, and give `outputs` for every pattern."""
    observed = steady_enso(np.random.default_rng(4), 150).expand_dims(product=["p"])
    names = {"network": list("abcd")[: len(signs)]}
    estimated = observed.mean() + xr.DataArray(signs, names) * (observed - observed.mean())
    emulated, exact = xr.DataArray(outputs, names), xr.DataArray(np.zeros(len(signs)), names)
    skill = xr.Dataset({"emulator_error": exact, "validation_rmse": exact})
    raw = xr.DataArray(raw, {"model": names["network"]})
    networks = calibrate(weigh(observed, estimated), skill, emulated + 0 * raw, raw)
    found = predict(networks, emulated, 0.9)
    return networks, found.spread_by_source.sel(source="network_disagreement"), found.projection


def test_weight_left_on_a_refuted_network_counts_as_an_error_of_the_centre():
    networks, disagreement, centre = calibrate_on([1, 1, -1], [1.0, 1, 2], [1.0, 1, 2])
    assert networks.plausibility[2] == pytest.approx(1 / (1 + 2 * np.exp(2 * 150 / 30)))
    assert disagreement == pytest.approx(centre.item() - 1, rel=0.01)


def test_disagreement_counts_as_far_as_the_models_own_amplitudes_confirm_it():
    outputs = np.array([0.7, 0.9, 1.1, 1.3])
    real, imagined = (calibrate_on([1] * 4, outputs, raw)[1] for raw in (outputs, [1.0] * 4))
    assert real == pytest.approx(outputs.std() * 4 / 3)  # each from the mean of the other three
    assert imagined == pytest.approx(outputs.std() / 2)  # the standard error of their mean


def test_models_of_one_family_are_related():
    families = [["ACCESS-CM2", "ACCESS-ESM1-5"], ["UKESM1-0-LL", "HadGEM3-GC31-LL"], ["Mine"]]
    families += [["CESM2-WACCM", "NorESM2-LM"], ["MPI-ESM1-2-LR", "CAMS-CSM1-0", "NESM3"]]
    found = related([model for family in families for model in family], INSTITUTIONS)
    for family in families:
        assert found.model[found.sel(truth=family[-1])].values.tolist() == family


def test_a_left_out_truth_gains_nothing_from_its_own_or_its_siblings_network():
    names, year = ["GISS-G", "GISS-H", "X", "Y"], np.arange(1980, 2041)
    signal = xr.DataArray([np.sin(year / 9)], {"scenario": ["ssp585"], "year": year})
    slopes = xr.DataArray([0.2, 0.2, -0.2, -0.2], {"network": names})
    raw = (1 + slopes * signal).rename(network="model")
    emulated = (1 + slopes * signal).expand_dims(model=names)
    scored = emulated.isel(scenario=0, drop=True)
    skill = xr.Dataset({"emulator_error": 0 * slopes, "validation_rmse": 0 * slopes})
    scores = model_as_truth(emulated, scored, raw, skill, INSTITUTIONS, 2040, 0.9)
    assert scores.truth_networks.values.tolist() == [[2, 4], [2, 4], [3, 4], [3, 4]]
    giss = scores.sel(model="GISS-G")
    np.testing.assert_allclose(giss.truth_future_correlation, [-1, 1])
    future, past = signal.sel(year=slice(2015, None)), signal.sel(year=slice(None, 2014))
    error = 0.4 * ((future - past.mean()) ** 2).mean() ** 0.5
    assert giss.truth_future_rmse.sel(variant="left_out") == pytest.approx(error.item())
    assert summarise(scores.sel(model=["X", "Y"])).gain_over_equal_weights > 0.5


@pytest.mark.parametrize("count", [40, 400], ids=["more cells", "more samples"])
def test_both_baselines_recover_a_linear_rule(count):
    random, lon = np.random.default_rng(3), np.arange(152.5, 280, 5)
    central, eastern = (lon > 160) & (lon < 220), (lon > 240) & (lon < 265)
    warming = random.normal(size=(count, 3))
    maps = (warming @ [central, eastern, lon > 0])[:, None].repeat(4, axis=1)
    states = xr.DataArray(maps, {"lat": [-3.0, -1, 1, 3], "lon": lon}, ("sample", "lat", "lon"))
    actual = 0.8 - 0.7 * maps[:, 0, central].mean(1) + 0.5 * maps[:, 0, eastern].mean(1)
    pairs = xr.Dataset({"mean_state": states, "amplitude": ("sample", actual)})
    fitted = fit_baselines(*(pairs.isel(sample=slice(n, None, 3)) for n in (0, 1)))
    np.testing.assert_allclose(apply_baselines(fitted, states), [[y, y] for y in actual], atol=1e-3)

    networks = boxes.training_range(states).assign(weight=("network", [1.0]))
    assert not boxes.outside_training(boxes.features(states), networks).any()
    assert boxes.outside_training(boxes.features(states + 12), networks).all()
