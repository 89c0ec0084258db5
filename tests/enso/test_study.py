"""The study end to end on a small synthetic world: files, a release, and `enso project`."""

import shutil

import numpy as np
import pytest
import xarray as xr
import yaml
from click.testing import CliRunner
from scipy.signal import detrend

import tradewind
from tests.commands import named, update
from tradewind import TradewindError
from tradewind.enso.cli import enso
from tradewind.synthetic import layouts
from tradewind.synthetic.ocean import KnownOcean, write_model_ocean, write_soda
from tradewind.synthetic.world import World

WORLD = World(scenarios=("ssp585",), ocean_spacing=7.5)
MODELS = ["SYNTH-A", "SYNTH-C", "SYNTH-B"]
OCEAN_YEARS, FUTURE_YEARS = (2009, 2014), (2095, 2100)
MODEL_OCEAN = KnownOcean(damping=7.0)


def write_model(folder, model, members=(1, 2), change=lambda sst: sst):
    for member in members:
        run = WORLD.run(model, "ssp585", member)
        for experiment, years in {"historical": (1920, 2014), "ssp585": (2015, 2100)}.items():
            layouts.write_cmip6(folder, change(WORLD.sst(run, years)), model, experiment, member)


def write_oceans(folder):
    write_soda(folder, KnownOcean().fields(years=OCEAN_YEARS))
    now = MODEL_OCEAN.fields(curvilinear=True, years=OCEAN_YEARS)
    later = KnownOcean(beta_h=1200, warming=(2, 3)).fields(curvilinear=True, years=FUTURE_YEARS)
    write_model_ocean(folder, "SYNTH-A", "historical", {r: now[r] for r in now if r != "w"})
    write_model_ocean(folder, "SYNTH-A", "ssp585", {r: later[r] for r in ("temperature", "stress")})


def configure(folder, soda=None, **enso):
    sources = {name: {"recipe": "ersstv5", "files": f"{name}/*/*.nc"} for name in ("one", "two")}
    cmip6 = {"files": "cmip6/*/*.nc"}
    if soda:
        sources["soda"] = {"files": soda}
        wanted = [
            {"variables": ["thetao", "tauu", "uo", "vo", "wo", "hfds"], "years": OCEAN_YEARS},
            {"variables": ["thetao", "tauu"], "years": FUTURE_YEARS, "experiments": ["ssp585"]},
        ]
        cmip6["datasets"] = [{"models": MODELS, **entry} for entry in wanted]
    defaults = {
        "models": MODELS,
        "observations": ["one", "two"],
        "reference": [1920, 2014],
        "network": {"learners": 4, "max_epochs": 3, "momentum": 0.5},
        "pooled_stride": 4,
        "occlusion": {"windows": 2},
        "character": {"years": [1995, 2014]},
        "ocean": {"years": OCEAN_YEARS, "future": FUTURE_YEARS},
    }
    path = folder / "tradewind.yaml"
    path.write_text(yaml.safe_dump({"sources": sources, "cmip6": cmip6, "enso": defaults | enso}))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for model in MODELS:
        write_model(folder, model)
    for name, world, first in [("one", WORLD, 1880), ("two", World(ocean_spacing=6), 1890)]:
        layouts.write_ersst(folder / name, world.sst(world.observed(), (first, 2024)))
    write_oceans(folder)
    assert not update(configure(folder, "soda/*.nc"), folder / "root").failures
    return folder


@pytest.fixture(scope="module")
def release(folder):
    return tradewind.open(folder / "root", "enso").load()


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder / "root", tmp_path / "root")


def test_skill_and_weights_stay_with_their_models(release):
    """These networks have hardly trained, so only the baselines identify the wrong model."""
    linear = release.baseline_observed_correlation
    assert (linear.sel(network="SYNTH-C") < -0.4).all()
    assert (linear.sel(network=["SYNTH-A", "SYNTH-B"]) > 0.4).all()
    likelihood = np.exp(release.observed_correlation.mean("product"))
    xr.testing.assert_allclose(release.weight, likelihood / likelihood.sum())
    assert release.best.idxmin() == release.weight.idxmin()


def test_the_headline_is_the_interval_whose_parts_add_up(release):
    selected = release.sel(scenario="ssp585", year=2100)
    low, high = selected.projection_lower, selected.projection_upper
    assert f"interval {low:.2f} to {high:.2f} K" in selected.headline
    assert "SYNTHETIC" in selected.headline
    assert ("no demonstrated skill" in selected.headline) != bool(selected.skill_demonstrated)
    assert (selected.spread_by_source**2).sum() == pytest.approx(
        selected.predictive_spread.item() ** 2
    )
    assert selected.predictive_spread > selected.spread_warming_pattern_only


def test_the_headline_states_the_observed_base_that_its_change_is_from(release):
    selected = release.sel(scenario="ssp585", year=2100)
    observed = release.observed_amplitude.mean("product")
    base, now = observed.sel(year=slice(1949, 2014)).mean().item(), observed.sel(year=2024).item()
    assert (
        f"{now:.2f} K in 1995-2024, and a base of {base:.2f} K over 1920-2014" in release.headline
    )
    assert selected.projection == pytest.approx(base * (1 + selected.relative_change.item()))
    assert f"is {selected.projection.item() / base - 1:+.0%} (" in release.headline
    assert base * (1 + selected.forced_change_upper) < selected.projection_upper
    # Three models cannot test the networks, so the headline is the baseline and claims no more.
    assert selected.projection == selected.anchored_projection
    assert "constrained" not in release.title
    assert "3 ensembles reached `max_epochs` while still improving" in release.headline


def test_another_index_and_window_reach_the_release_and_project(folder, copy):
    settings = {"models": ["SYNTH-A"], "occlusion": {"windows": 0}}
    assert not update(
        configure(folder, index="relative-nino34", window=20, **settings), copy
    ).failures
    result = tradewind.open(copy, "enso").load()
    assert "(relative Nino3.4) under ssp585 in 2081-2100" in result.headline
    files = folder / "cmip6/SYNTH-A/tos_*_r1i1p1f1_*.nc"
    sst = xr.concat(
        [xr.load_dataset(path).tos for path in sorted(files.parent.glob(files.name))], "time"
    )
    area = np.cos(np.radians(sst.lat))
    nino, tropics = (
        sst.sel(lat=slice(-lat, lat), lon=lon).weighted(area).mean(("lat", "lon"))
        for lat, lon in ((5, slice(190, 240)), (20, slice(None)))
    )
    late = (nino - tropics).values[-240:].reshape(20, 12)
    expected = detrend((late - late.mean(axis=0)).ravel()).std()
    own = result.raw_by_model.sel(year=2100).item()
    assert own == pytest.approx(expected, rel=0.02)
    assert tradewind.enso_project(files, copy).amplitude.sel(year=2100) == pytest.approx(own)


def test_every_variable_is_described_and_has_values(release):
    too_few_models = ("bjerknes_skill", "coupling_warming", "network_share_p")
    for name, variable in release.data_vars.items():
        assert variable.long_name and variable.units
        assert variable.notnull().any() or name.startswith(too_few_models) or "turning" in name
    assert all({"long_name", "standard_name"} & set(c.attrs) for c in release.coords.values())
    assert (release.occlusion.max(["lat", "lon"]) == 1).all()


def test_the_bjerknes_index_is_computed_for_each_available_ocean(release):
    known, modelled = KnownOcean().terms(), MODEL_OCEAN.terms(from_divergence=True)
    selected = release.sel(model="SYNTH-A")
    assert selected.reanalysis_bjerknes_terms.to_series().to_dict() == pytest.approx(
        known, rel=0.05
    )
    assert selected.bjerknes_terms.to_series().to_dict() == pytest.approx(modelled, rel=0.05)
    bias = np.sqrt(np.mean([(known[term] - modelled[term]) ** 2 for term in known]))
    assert selected.bjerknes_bias == pytest.approx(bias, rel=0.05)
    assert selected.upwelling_from_divergence == 1
    assert selected.coupling_change == pytest.approx(-300, rel=0.02)
    np.testing.assert_allclose(selected.mixed_layer_warming, [2, 3], atol=0.01)
    assert release.bjerknes_terms.sel(model="SYNTH-B").isnull().all()
    assert "SYNTH-B: no thetao" in release.bjerknes


def test_the_rest_is_published_when_an_ocean_is_broken_or_absent(folder, copy, release):
    (folder / "broken.nc").write_text("an error page")
    outcome = update(configure(folder, "broken.nc"), copy)
    assert named(outcome, "done") == {"enso/release"}
    without = tradewind.open(copy, "enso")
    assert "soda could not be computed" in without.bjerknes
    assert "bjerknes_terms" in without and "bjerknes_bias" not in without

    assert not update(configure(folder), copy).failures
    without = tradewind.open(copy, "enso")
    assert without.bjerknes.startswith("There is no Bjerknes index. soda: no temp")
    assert without.projection.equals(release.projection)


def test_stopping_on_observations_is_never_called_skill(folder, copy):
    settings = {"models": ["SYNTH-A"], "occlusion": {"windows": 0}, "significance": 0.99}
    assert not update(configure(folder, stop_on="observations", **settings), copy).failures
    result = tradewind.open(copy, "enso")
    assert result.constrained_p_value < 0.99 and not result.skill_demonstrated
    assert "in sample" in result.headline and "With one model" in result.headline
    assert result.measured_coverage.isnull()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"members": [1]}, "has 1 historical member"),
        ({"change": lambda sst: sst[-300:]}, "1920"),
        ({"change": lambda sst: sst[120:] if sst.time.size > 1100 else sst}, "1920"),
        ({"change": lambda sst: sst.sel(lon=slice(170, 300))}, "% of the tropical Pacific"),
    ],
    ids=["one member", "25 years", "misses the reference", "part of the basin"],
)
def test_an_unusable_model_is_named(folder, tmp_path, fault, message):
    write_model(tmp_path, "SYNTH-A", **fault)
    config = configure(tmp_path, models=["SYNTH-A"])
    reasons = [step.reason for step in update(config, tmp_path / "root").failures]
    assert any("SYNTH-A" in reason and message in reason for reason in reasons), reasons


def test_project_gives_a_models_files_what_the_release_gave_them(folder, release, tmp_path):
    files = map(str, folder.glob("cmip6/SYNTH-B/tos_*_r1i1p1f1_*.nc"))
    options = ["--root", str(folder / "root"), "-o", str(tmp_path / "out.zarr")]
    done = CliRunner().invoke(enso, ["project", *files, *options], catch_exceptions=False)
    assert "SYNTHETIC" in done.output
    found = xr.open_zarr(tmp_path / "out.zarr").load()
    expected = release.sel(model="SYNTH-B", scenario="ssp585", year=found.year)
    np.testing.assert_allclose(found.projection, expected.projection_by_model, atol=1e-4)
    np.testing.assert_allclose(found.amplitude, expected.raw_by_model, atol=1e-4)
    assert (found.projection_lower < found.projection).all()
    assert found.synthetic == "true"


def test_project_keeps_members_and_takes_other_reference_years_or_a_reference_run(folder):
    root, files = folder / "root", folder / "cmip6/SYNTH-A/tos_*_historical_*.nc"
    usual = tradewind.enso_project(files, root)
    assert usual.member.values.tolist() == ["r1i1p1f1", "r2i1p1f1"]
    expected = usual.projection.sel(member="r1i1p1f1").values

    # The same values as an idealised run would hold them, in the years 120 to 214.
    sst = WORLD.sst(WORLD.run("SYNTH-A"), (1920, 2014))
    sst["time"] = [date.replace(year=date.year - 1800) for date in sst.time.values]
    own = tradewind.enso_project(sst, root, reference_years=(120, 214))
    np.testing.assert_allclose(own.projection, expected, atol=1e-4)
    assert own.reference == "its own mean of 120-214" and own.reference in own.summary
    other = tradewind.enso_project(sst[-480:], root, reference_run=sst)
    np.testing.assert_allclose(other.projection, expected[-11:], atol=1e-4)
    assert other.reference == "the reference run's mean of 120-214"
    with pytest.raises(TradewindError, match="reference_years: give the first year, then the last"):
        tradewind.enso_project(sst, root, reference_years=(214, 120))


def test_project_takes_a_warming_pattern_and_flags_a_strange_one(folder, release, tmp_path):
    root, run = folder / "root", WORLD.run("SYNTH-A", "ssp585")
    late, reference = (WORLD.sst(run, years).mean("time") for years in [(2011, 2040), (1920, 2014)])
    pattern = (late - reference).rename("warming").assign_attrs(units="K")
    pattern.to_netcdf(tmp_path / "pattern.nc")
    found = tradewind.enso_project(tmp_path / "pattern.nc", root)
    expected = release.projection_by_model.sel(model="SYNTH-A", scenario="ssp585", year=2040)
    assert found.projection == pytest.approx(expected.item(), abs=1e-3)
    assert not found.outside_training_range
    strange = tradewind.enso_project(pattern.copy(data=-4 * pattern.values), root)
    assert strange.outside_training_range and "outside the training range" in strange.summary
    with pytest.raises(TradewindError, match="must be the warming in K since 1920-2014"):
        tradewind.enso_project(late.assign_attrs(units="degC"), root)


@pytest.mark.parametrize(
    ("years", "west", "message"),
    [
        ((1990, 2014), 0, "has 25 complete years"),
        ((1980, 2014), 0, "lacks 1920-01 to 1979-12, but the reference period.*--reference-years"),
        ((1920, 2014), 170, "% of the tropical Pacific"),
    ],
)
def test_project_names_a_record_that_it_cannot_use(folder, tmp_path, years, west, message):
    sst = WORLD.sst(WORLD.run("SYNTH-A"), years).sel(lon=slice(west, None))
    sst.to_netcdf(tmp_path / "mine.nc")
    with pytest.raises(TradewindError, match=f"mine.nc: .*{message}"):
        tradewind.enso_project(tmp_path / "mine.nc", folder / "root")
