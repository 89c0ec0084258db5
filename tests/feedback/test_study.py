"""Every job of the study, on a synthetic world, through to the release and the command."""

import json
import re
import shutil

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.feedback.studies import SHARE, Study, flux, record, slopes
from tradewind.cli import main
from tradewind.climate.grids import GLOBAL
from tradewind.climate.land import is_ocean
from tradewind.cmip6 import Inventory
from tradewind.engine.spec import Available
from tradewind.feedback.jobs.graph import build_jobs
from tradewind.feedback.jobs.training import Candidate
from tradewind.feedback.settings import ARCHITECTURES, FeedbackSettings
from tradewind.store.root import Root
from tradewind.synthetic.world import World

WORLD = World(models=2)
A, B = WORLD.model_names
MINIMAL = {
    "models": [A, B],
    "products": ["monthly"],
    "years": (1935, 2014),
    "fine_tuning": None,
    "network": {
        "seeds": 2,
        "filters": (2, 2),
        "dense": (8, 4),
        "learning_rate": 3e-3,
        "max_epochs": 8,
    },
}
SIMULATION = {"model": "S", "forcing": "constant", "years": (1979, 2012), "components": True}
FULL = MINIMAL | {
    "products": ["monthly", "annual"],
    "fine_tuning": {"models": [A, B], "years": (1935, 2014)},
    "pdo": "pdo",
    "weakened_since": 2010,
    "periods": (1950, 2005, 2010),
    "satellite": {"ceres": "ceres", "deep_c": "deep-c", "forcing": "forcing"},
    "product_members": {"source": "members", "count": 2, "fill": "annual"},
    "simulations": {
        "free": SIMULATION | {"experiment": "free", "maps": True},
        "fixed": SIMULATION | {"experiment": "fixed", "control": "free"},
        "absent": SIMULATION | {"experiment": "elsewhere", "optional": True},
    },
}
OBSERVED = (
    WORLD.observed().annual_anomaly(GLOBAL.lat, GLOBAL.lon).sel(year=slice(1975, None)).values
)
WARMING = np.tensordot(OBSERVED, SHARE)
MONTHLY = np.repeat(OBSERVED, 12, axis=0) + 10 * np.cos(np.arange(600) * np.pi / 6)[:, None, None]
LAND = ~is_ocean(GLOBAL)
LOCAL = np.where(GLOBAL.points[0] > 0, 3.0, -1.0)


def put_world(study):
    def annual(values):
        return values[12 * 85 : 12 * 165].reshape(-1, 12).mean(axis=1)

    def fluxes(net):
        return {
            "rsdt": flux(340 + 0 * net, 1935),
            "rsut": flux(100 - net, 1935),
            "rlut": flux(240 + 0 * net, 1935),
        }

    for model in (A, B):
        for experiment, member in (("historical", 1), ("historical", 2), ("amip-piForcing", 1)):
            run = WORLD.run(model, experiment, member)
            maps = run.annual_anomaly(GLOBAL.lat, GLOBAL.lon).values[85:]
            free_land = np.random.default_rng(ord(model[-1])).normal(0, 0.02, (80, 1, 1)) * LAND
            tas = record(maps + free_land * (experiment != "historical"), 1935)
            study.put_run(
                model, experiment, member, tas=tas, **fluxes(annual(run.series["imbalance"]))
            )
        study.put_run(
            model, "piClim-histall", 1, **fluxes(annual(WORLD.run(model).series["forcing"]))
        )
    study.put("monthly", record(MONTHLY[:-13], 1975, "mon"))


def put_extras(study):
    random = np.random.default_rng(0)
    study.put("annual", record(OBSERVED[4:] + random.normal(0, 0.05, OBSERVED[4:].shape), 1979))
    study.put("pdo", record(random.normal(size=600), 1975, "mon", "pdo", "1"))
    forcing = np.linspace(1, 3, 50)
    study.put("forcing", flux(forcing, 1975))
    study.put("deep-c", flux((forcing - 1.5 * WARMING + 0.4)[10:35], 1985))
    study.put("ceres", flux((forcing - 1.5 * WARMING)[26:], 2001))
    study.put("members/1", record(OBSERVED, 1975))
    study.put("members/2", record(np.where(GLOBAL.points[0] < -60, np.nan, OBSERVED), 1975))
    warming = WARMING[4:38, None, None] * np.ones(GLOBAL.shape)
    for experiment, member, cloud in (("free", 1, 0.3), ("free", 2, 0.5), ("fixed", 1, -0.6)):
        maps = {
            "rsdt": 340 + 0 * warming,
            "rsutcs": 50 - 0.7 * warming,
            "rlutcs": 260 + 2 * warming,
        }
        maps["rsut"] = maps["rsutcs"] + 50 - cloud * LOCAL * warming
        maps["rlut"] = maps["rlutcs"] - 20 - 0.2 * warming
        fields = {name: flux(values, 1979) for name, values in maps.items()}
        study.put_run("S", experiment, member, tas=record(OBSERVED[4:38], 1979), **fields)


@pytest.fixture(scope="module")
def minimal(tmp_path_factory):
    study = Study(Root(tmp_path_factory.mktemp("study")))
    put_world(study)
    study.update(FeedbackSettings(**MINIMAL))
    return study


def copied(study, folder):
    copy = Study(Root(shutil.copytree(str(study.root), folder / "root")))
    copy.runs = dict(study.runs)
    return copy


@pytest.fixture(scope="module")
def full(minimal, tmp_path_factory):
    study = copied(minimal, tmp_path_factory.mktemp("full"))
    put_extras(study)
    study.update(FeedbackSettings(**FULL))
    return study.release()


def test_the_feedback_is_near_the_truth_and_its_parts_add_up(full):
    truth = WORLD.observed().windows().feedback.sel(year=full.year)
    assert np.sqrt(((full.feedback - truth) ** 2).mean()) < 0.2
    assert ((full.feedback_lower < truth) & (truth < full.feedback_upper)).all()
    np.testing.assert_allclose(full.attribution.sum(["lat", "lon"]), full.feedback, atol=1e-4)
    both = full.regional_feedback.sel(region=["land", "ocean"]).sum("region")
    np.testing.assert_allclose(both, full.feedback, atol=1e-4)
    reach = 1.645 * np.sqrt((full.uncertainty**2).sum("source"))
    np.testing.assert_allclose(full.feedback_upper - full.feedback, reach, rtol=1e-3)
    assert full.periods.values.tolist() == ["2010 minus 2005", "2024 minus 2010"]
    steps = full.feedback.sel(year=[2005, 2010, 2024]).diff("year")
    np.testing.assert_allclose(full.attribution_change.sum(["lat", "lon"]), steps, atol=1e-4)
    assert full.weakening == pytest.approx(
        full.feedback_by_product.sel(product="annual", year=[2010, 2024]).diff("year").item()
    )


def test_the_release_reports_its_skill_and_its_training_range(full):
    r2 = full.skill_r2.sel(test_set="amip-piForcing")
    assert r2.sel(learner="fine-tuned") == full.test_r2 > r2.sel(learner="global-mean")
    assert r2.sel(learner="ridge") > r2.sel(learner="global-mean")
    assert full.amip_correlation.sel(stage="fine-tuned") > 0.8
    assert (full.fine_tuned, full.unseen_models_by) == ("yes", "ridge regression")
    hottest = WARMING[-1] - WARMING[5:25].mean()
    assert hottest > full.training_range[1]
    assert full.out_of_range.sel(product="annual", year=2024) == 1
    assert json.loads(full.lacks_list) == [
        f"training years after 2014 from {A}, {B} (ssp245 and piClim-histall runs up to 2080)",
        "the simulation absent (readable files of S elsewhere)",
        "maps of the window ending 1950",
    ]
    assert full.lacks == "; ".join(json.loads(full.lacks_list))


def test_satellites_members_and_simulations_recover_the_planted_values(full):
    np.testing.assert_allclose(
        full.satellite_feedback.sel(product="monthly", year=slice(2014, 2022)), -1.5, atol=1e-4
    )
    np.testing.assert_allclose(*full.feedback_by_member.transpose("member", ...), atol=0.02)
    np.testing.assert_allclose(full.member_filled_fraction, (1 - np.sin(np.pi / 3)) / 4, atol=0.005)
    last = full.sel(model_year=2012)
    first = last.simulated_feedback.sel(simulation="free", run="r1i1p1f1")
    np.testing.assert_allclose(first, [-0.8, 0.7, -2, 0.3, 0.2], atol=1e-3)
    local = last.local_feedback.sel(simulation="free", component="shortwave-cloud")
    np.testing.assert_allclose(local, 0.4 * LOCAL, atol=1e-3)
    effect = last.perturbation_effect.sel(simulation="fixed")
    np.testing.assert_allclose(effect, [-1, 0, 0, -1, 0], atol=1e-3)
    assert full.ensemble_spread == pytest.approx(np.std([0.3, 0.5], ddof=1), abs=1e-3)
    assert full.land_share.sel(group="amip-piForcing") == pytest.approx(1, abs=0.01)
    assert full.spread_share.sum(skipna=False) == pytest.approx(1)


def test_a_minimal_release_says_what_it_lacks(minimal, tmp_path):
    release = minimal.release()
    for lack in ("PDO", "satellite", "members", "partition", "first release"):
        assert lack in release.lacks
    assert "not fine-tuned" in release.headline and "SYNTHETIC" in release.headline
    assert "without differences between products" in release.headline
    assert "no year after 2014" in release.headline
    assert "2 of 2 networks stopped at `max_epochs` while still improving" in release.headline
    assert "allowing for the choice of the minimum" in release.headline
    assert release.weakening_windows[0] == release.feedback[:-1].idxmin()
    assert copied(minimal, tmp_path).update(FeedbackSettings(**MINIMAL)) == set()
    run = WORLD.run(A)
    net, warming = (
        values[12 * 85 : 12 * 165].reshape(-1, 12).mean(axis=1)
        for values in (run.series["imbalance"] - run.series["forcing"], run.series["temperature"])
    )
    own = release.model_feedback.sel(model=A, year=slice(2004, 2014))
    np.testing.assert_allclose(own, slopes(net, warming)[-11:], atol=0.005)


def test_the_release_is_published_without_optional_sources_that_failed(minimal, tmp_path):
    study = copied(minimal, tmp_path)
    optional = {name: FULL[name] for name in ("pdo", "satellite")}
    stopped = dict.fromkeys(["pdo", "feedback/satellite"], "the provider is down")
    assert study.update(FeedbackSettings(**MINIMAL | optional), stopped) == {"release"}
    release = study.release()
    assert "PDO" in release.lacks and "satellite" in release.lacks
    np.testing.assert_array_equal(release.feedback, minimal.release().feedback)


def test_a_sweep_and_left_out_models_are_jobs_of_their_own(minimal, tmp_path):
    study, network = copied(minimal, tmp_path), MINIMAL["network"] | {"seeds": 1, "max_epochs": 1}
    more = {"sweep": ["hpt5"], "leave_models_out": True, "network": network, "years": (1970, 2014)}
    assert study.update(FeedbackSettings(**MINIMAL | more)) >= {
        "sweep/hpt5",
        f"leave-out/{A}",
        f"leave-out/{B}",
    }
    release = study.release()
    assert release.unseen_models_by == "networks" and (release.unseen_model_error > 0).all()
    scores = release.sel(architecture="hpt5", seed=0)
    assert 0 < scores.sweep_mean_absolute_error < scores.sweep_rmse < scores.sweep_largest_error


def test_each_change_is_attributed_to_its_cause(minimal, tmp_path):
    study, settings = copied(minimal, tmp_path), FeedbackSettings(**MINIMAL)

    def move(values, settings):
        before = study.release()
        study.put("monthly", record(values, 1975, "mon"))
        done, after = study.update(settings), study.release()
        assert after.feedback_change.sum() == pytest.approx(
            after.feedback[-1] - before.feedback[-1]
        )
        moved = (after.provisional_feedback - before.provisional_feedback).item()
        assert after.provisional_change.sum() == pytest.approx(moved)
        parts = (after.feedback_change, after.provisional_change.squeeze())
        return done, [(abs(part) > 1e-5).values.tolist() for part in parts], after

    revised = MONTHLY.copy()
    revised[480:500, 25:40, 40:60] += 2
    nothing, new, revision = [False] * 3, [False, False, True], [False, True, False]
    assert move(MONTHLY[:-12], settings)[1] == [new, new]
    assert move(MONTHLY[:-11], settings)[:2] == ({"provisional/monthly", "release"}, [nothing, new])
    assert move(revised[:-11], settings)[1] == [revision, revision]
    # The revision is undone, together with two other changes.
    _, causes, mixed = move(MONTHLY, FeedbackSettings(**MINIMAL | {"reference": (1985, 2004)}))
    assert causes == [[True] * 3] * 2
    old, corrected = (
        tradewind.feedback_estimate(record(values[:-12], 1975, "mon"), str(study.root)).feedback[-1]
        for values in (revised, MONTHLY)
    )
    assert mixed.feedback_change[1] == pytest.approx((corrected - old).item(), abs=1e-5)


def test_estimate_repeats_the_release_from_any_form_of_the_record(minimal, tmp_path):
    def estimate(*arguments):
        output = str(tmp_path / "out.zarr")
        done = CliRunner().invoke(
            main, ["feedback", "estimate", *arguments, "--root", str(minimal.root), "-o", output]
        )
        return xr.open_zarr(output).load() if done.exit_code == 0 else done.output

    kelvin = record(OBSERVED[:32] + 288, 1975, units="K").isel(lat=slice(None, None, -1))
    kelvin.drop_attrs(deep=False).assign_attrs(units="K").to_netcdf(path := str(tmp_path / "t.nc"))
    result, release = estimate(path), minimal.release().sel(year=[2004, 2005, 2006])
    for name in ("feedback", "feedback_upper", "attribution"):
        np.testing.assert_allclose(result[name], release[name], atol=1e-3)
    assert f"1977-2006: {result.feedback[-1]:.2f} W" in result.summary
    assert "SYNTHETIC" in result.summary
    assert result.synthetic == "true" and result.feedback.units == "W m-2 K-1"
    held = estimate(path, "--hold", "warm-pool", "--hold-box", "-90", "-80", "0", "360")
    assert (held.regional_feedback.sel(region="warm-pool") == 0).all()
    assert (held.attribution.sel(lat=slice(None, -80)) == 0).all()
    assert (held.feedback > result.feedback).all()
    assert "Choose from: northeast-pacific" in estimate(path, "--hold", "atlantis")
    kelvin[10:].to_netcdf(short := str(tmp_path / "short.nc"))
    assert re.search("short.nc.*lacks 1980 to 1984", estimate(short))
    with pytest.raises(tradewind.TradewindError, match="no feedback release"):
        tradewind.feedback_estimate(kelvin, tmp_path / "empty")


def test_estimate_takes_its_reference_from_other_years_or_another_run(minimal, tmp_path):
    def estimate(*words):
        command = ["feedback", "estimate", str(tmp_path / "run.nc"), "--root", str(minimal.root)]
        return CliRunner().invoke(main, [*command, *words]).output

    usual = tradewind.feedback_estimate(record(OBSERVED[:32], 1975), str(minimal.root))
    run, control = record(OBSERVED[:32] + 25, 101), record(OBSERVED[5:25] + 25, 501)
    run.to_netcdf(tmp_path / "run.nc")
    control.to_netcdf(tmp_path / "control.nc")
    assert re.search("101 to 132.*--reference-years FIRST LAST.*--reference-run", estimate())
    for words, said in (
        (["--reference-years", "106", "125"], "own mean over 106-125"),
        (["--reference-run", str(tmp_path / "control.nc")], "control.nc over 501-520"),
    ):
        printed = estimate(*words)
        assert f"103-132: {usual.feedback[-1]:.2f} W" in printed and said in printed
    with pytest.raises(tradewind.TradewindError, match="one of the two holds anomalies"):
        tradewind.feedback_estimate(run, str(minimal.root), reference_run=record(OBSERVED, 501))


def test_estimate_keeps_members_and_takes_any_window(minimal, tmp_path):
    runs = [record(OBSERVED[:26] * gain, 1975) for gain in (1, 1.5)]
    both = xr.concat(runs, xr.DataArray(["a", "b"], dims="realization"))
    result = tradewind.feedback_estimate(both, str(minimal.root), window=25)
    one = tradewind.feedback_estimate(both, str(minimal.root), window=25, select={"member": "b"})
    np.testing.assert_allclose(result.feedback.sel(member="b"), one.feedback)
    assert one.year_bounds.values.tolist() == [[1975, 1999], [1976, 2000]]
    assert f"b: Radiative feedback in 1976-2000: {one.feedback[-1]:.2f}" in result.summary
    assert json.loads(result.options)["window"] == 25
    tradewind.plot(result, tmp_path / "members.png")
    assert (tmp_path / "members.png").stat().st_size > 10_000


def test_estimate_regresses_out_an_index_as_the_release_does(minimal):
    field = record(MONTHLY[:-13], 1975, "mon")
    result = tradewind.feedback_estimate(field, str(minimal.root), regress_out="enso")
    np.testing.assert_allclose(
        result.feedback, minimal.release().feedback_without.sel(removed="enso"), atol=1e-4
    )


def test_the_architectures_of_a_sweep_can_train_side_by_side(minimal):
    settings = FeedbackSettings(**MINIMAL, sweep=list(ARCHITECTURES))
    available = Available((), lambda _: Inventory(minimal.runs), lambda ingest: ingest.name)
    sweep = [job for job in build_jobs(settings, available) if isinstance(job, Candidate)]
    assert len({job.network for job in sweep}) == 6
    for job in sweep:
        assert job.resources().gpu
        assert job.dependencies() == [f"feedback/samples/{model}" for model in (A, B)]
