"""What the networks are trained on: the range, the gaps, and the years that fine-tuning repeats."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.feedback.studies import SHARE
from tradewind.climate.grids import GLOBAL
from tradewind.feedback import anomalies, monitor, splits, training, training_range
from tradewind.feedback.gaps import infill
from tradewind.feedback.jobs.samples import forcing_of
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.synthetic.world import World
from validation.feedback_worlds import model_runs, record

LAT, LON = GLOBAL.points
WORLD = World(models=2, members=4, patches=())


@pytest.fixture(scope="module")
def runs():
    return model_runs(WORLD)


@pytest.mark.parametrize("models", [1, 2])
def test_one_hot_member_does_not_widen_the_range(runs, models):
    stage = {model: runs.historical[model] for model in WORLD.model_names[:models]}
    usual = training_range.measure([{"historical": stage}]).training_range
    first = stage["SYNTH-A"]
    extra = xr.where(first.member == "r1", 2, 0) * (first.year > 1960)
    stage["SYNTH-A"] = first.assign(temperature=first.temperature + extra, maps=first.maps + extra)
    found = training_range.measure([{"historical": stage}]).training_range
    np.testing.assert_allclose(found, usual, atol=0.15)


def test_the_scenario_brings_recent_years_into_a_range_that_every_stage_must_have(runs):
    pre_trained, fine_tuned = runs.stages.values()
    amip = {"amip": runs.amip}
    hottest = record(WORLD.observed("ssp245"), 1990, 2040).temperature.max()
    assert hottest < training_range.measure([pre_trained, fine_tuned]).training_range[1]
    assert hottest > training_range.measure([pre_trained, amip]).training_range[1]
    # The only run of an experiment is no outlier, or the range would start with the scenario.
    one = {"amip": {"SYNTH-A": runs.amip["SYNTH-A"]}, "scenario": fine_tuned["scenario"]}
    assert training_range.measure([pre_trained, one]).training_range[0] < -0.5


def test_a_strange_pattern_is_out_of_range_at_an_ordinary_global_temperature(runs):
    known = training_range.measure(list(runs.stages.values()))
    usual = record(WORLD.run("SYNTH-A", "historical", 4), 1960, 1999)
    dipole = np.sin(np.radians(3 * LON)) * (abs(LAT) < 30)
    strange = usual.assign(maps=usual.maps + dipole * (usual.year.values > 1992)[:, None, None])
    for run, expected in ((usual, [0, 0]), (strange, [0, 1])):
        each = monitor.feedback(run, run.response.expand_dims("seed"), None)
        each["pattern_distance"] = training_range.pattern_distance(run, known, 30)
        flags = training_range.out_of_range(each, known.training_range)
        assert flags.sel(year=[1990, 1999]).values.tolist() == expected


def test_fine_tuning_on_a_stronger_feedback_carries_it_into_the_scenario_without_a_bend():
    """The response is -1 W m-2 K-1 in the coupled runs, and -2 in those that end in 2014."""

    def uniform(first, last, feedback):
        warming = np.linspace(first, last, 48, dtype="float32")[None]
        values = {"response": feedback * warming, "role": (np.arange(48) % 3 == 0)[None] * 1}
        samples = xr.Dataset({name: (("member", "year"), v) for name, v in values.items()})
        maps = warming[..., None, None] + noise
        return samples.assign(maps=(("member", "year", *GLOBAL.dims), maps))

    noise = np.random.default_rng(0).normal(0, 0.05, (48, *GLOBAL.shape)).astype("float32")
    network = NetworkSettings(
        seeds=1, filters=(8, 8), learning_rate=1e-3, batch_size=8, max_epochs=20
    )
    scenario = uniform(0.5, 2.5, -1)
    start = training.pre_train([uniform(-0.5, 0.5, -1), scenario], network, device="cpu")
    tuned = training.fine_tune(start, [uniform(-0.5, 0.5, -2)], {"A": scenario}, device="cpu")
    warming = np.array([0, 1, 2], "float32")
    response = tuned.predict(warming[:, None, None] + noise[:3])[0]
    np.testing.assert_allclose(np.diff(response), -2, atol=0.3)


def test_the_repeated_years_never_outnumber_the_new_ones_and_include_no_test_year(runs):
    chosen = splits.rehearsed(runs.scenario, runs.amip.values())
    roles = np.concatenate([own.role.values.ravel() for own in chosen.values()])
    new = np.concatenate([own.role.values.ravel() for own in runs.amip.values()])
    for role in (splits.TRAINING, splits.VALIDATION):
        assert 0.8 * (new == role).sum() < (roles == role).sum() <= (new == role).sum()
    for model, own in chosen.items():
        assert ((own.role == runs.scenario[model].role) | (own.role == splits.UNUSED)).all()
    assert splits.TEST not in roles


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ("r4i1p2f1", ["r1i1p2f1", "r2i1p2f1"]),
        ("r1i1p1f2", ["r1i1p1f2"]),
        ("r1i1p2f2", ["r1i1p2f1", "r2i1p2f1"]),
        ("r1i1p3f1", ["r1i1p1f1"]),
    ],
)
def test_the_forcing_is_that_of_one_version_of_the_model_and_the_closest(member, expected):
    assert forcing_of(member, ["r2i1p2f1", "r1i1p1f2", "r1i1p2f1", "r1i1p1f1"]) == expected


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 999), st.sampled_from([None, 60]))
def test_infilling_keeps_observed_cells_and_stays_within_their_range(seed, latitude):
    random, cells = np.random.default_rng(seed), anomalies.cells_read(latitude)
    maps = random.uniform(-1, 2, (2, *GLOBAL.shape))
    gappy = np.where(np.kron(random.random((2, 16, 32)) < 0.1, np.ones((4, 4))), np.nan, maps)
    filled, known = infill(gappy, cells), ~np.isnan(gappy)
    np.testing.assert_array_equal(filled[known], maps[known])
    assert ((filled[:, cells] >= -1) & (filled[:, cells] <= 2)).all()


def test_gaps_over_the_poles_and_across_greenwich_no_longer_hide_warming():
    warming = np.linspace(0, 1, 30)[:, None, None] * (1 + 0.3 * np.sin(np.radians(LAT)))
    gaps = (LAT < -65) | ((abs(LAT) < 15) & ((LON < 20) | (LON > 340)))
    coords = {"year": np.arange(1980, 2010)} | GLOBAL.coords
    annual = xr.DataArray(np.where(gaps, np.nan, warming), coords, attrs={"units": "degC"})
    found = anomalies.from_own_mean(annual, (1980, 1980))
    np.testing.assert_allclose(found.maps, warming, atol=0.04)
    np.testing.assert_allclose(found.observed, 1 - SHARE[gaps].sum())
