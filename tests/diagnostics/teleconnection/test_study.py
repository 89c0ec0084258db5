"""The `pacemaker` release, from the emulator, CESM2's layout and a user's own model."""

import shutil

import numpy as np
import pytest

import tradewind
from tests.commands import named, update
from tests.diagnostics.teleconnection.worlds import RUN, WORLD
from tests.providers.cesm2 import CASES, write_series
from tradewind.climate.reader import read
from tradewind.config import parse
from tradewind.pacemaker.jobs.graph import build_jobs

YEARS = (1970, 2009)
FREE = WORLD.observed(member=2)
CONFIG = """\
sources:
  ersstv5: {recipe: files, files: sst.nc}
  ncep: {files: height.nc}
  cesm2-goga: {files: atm/proc/tseries/*/*/*.nc, options: {members: 2, variables: z500}}
  my-height: {files: my-height.nc}
  my-sst: {files: my-sst.nc}
pacemaker:
  sst: ersstv5
  height: ncep
  record: [1970, 2009]
  adjustment: 1
  free: {spin_up: 1, years: 30}
  members: 2
  emulator: {fit: [1980, 2009]}
  diagnostics:
    samples: 200
    models:
      cesm2-goga: {kind: goga}
      mine: {kind: free, height: my-height, sst: my-sst, years: [1850, 1899]}
    differences: [[goga, cesm2-goga]]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    WORLD.sst(RUN, (1965, 2010)).to_netcdf(folder / "sst.nc")
    WORLD.weather(RUN).monthly((1975, 2010)).to_netcdf(folder / "height.nc")
    for member in (1, 2):
        height = read(WORLD.weather(RUN, member, gain=1.5).monthly(YEARS)).rename("Z500")
        write_series(folder, CASES["cesm2-goga"][0].format(member), height, YEARS)
    finer = WORLD.model_copy(update={"air_spacing": 10, "ocean_spacing": 5})
    finer.weather(FREE).monthly((1850, 1899)).to_netcdf(folder / "my-height.nc")
    (finer.sst(FREE, (1850, 1899)) + 2).to_netcdf(folder / "my-sst.nc")
    (folder / "tradewind.yaml").write_text(CONFIG)
    assert not update(folder / "tradewind.yaml", folder / "root").failures
    return folder


@pytest.fixture(scope="module")
def release(folder):
    return tradewind.open(folder / "root", "pacemaker").load()


def test_every_experiment_and_model_is_scored_against_the_truth(release):
    names = ["free", "control", "goga", "pacemaker", "cesm2-goga", "mine"]
    assert release.experiment.values.tolist() == names
    assert release.in_sample.values.tolist() == [1, 1, 1, 1, 0, 0]
    assert release.experiment_members.values.tolist() == [2, 2, 2, 2, 2, 1]
    strong, control = (release.sel(experiment=name) for name in ("cesm2-goga", "control"))
    assert 1 < strong.amplitude_ratio_lower < 1.5 < strong.amplitude_ratio_upper
    assert control.amplitude_ratio_upper < 0.6
    assert not control.experiment_own_phase.fillna(0).any()
    assert (release.experiment_pattern_correlation.drop_sel(experiment="control") > 0.6).all()
    assert (abs(release.variability_ratio - 1) < 0.35).all()


def test_forced_runs_take_the_forcings_events_and_free_runs_their_own(release, folder):
    table = release.experiment_phase.sel(run=1)
    forced = table.sel(experiment="cesm2-goga").dropna("run_winter")
    np.testing.assert_array_equal(forced, release.phase)
    own = tradewind.enso_events(folder / "my-sst.nc").phase
    np.testing.assert_array_equal(table.sel(experiment="mine", run_winter=own.winter.values), own)


def test_the_unprefixed_variables_are_the_pacemakers(release, folder):
    main = release.sel(experiment="pacemaker")
    np.testing.assert_allclose(release.composite, main.experiment_composite, atol=1e-3)
    np.testing.assert_allclose(
        release.member_composite.mean("member"), release.composite, atol=1e-6
    )
    assert release.member_composite.dims == ("member", "lat", "lon")
    assert release.nino34.dims == ("member", "time")
    assert release.composite.el_nino == release.winter[release.phase == 1].values.tolist()
    assert release.shared_composite.la_nina == release.observed_composite.la_nina
    alone = tradewind.teleconnection_composite(
        folder / "sst.nc", folder / "height.nc", (1970, 2008)
    )
    np.testing.assert_allclose(release.observed_composite, alone.composite, atol=2e-3)


def test_each_pair_is_the_first_minus_the_second(release, folder):
    assert release.pair.values.tolist()[-3:] == [
        *("pacemaker less goga", "free less mine", "goga less cesm2-goga")
    ]
    each, found = release.experiment_composite, release.difference.sel(events="composite")
    expected = each.sel(experiment="goga") - each.sel(experiment="cesm2-goga")
    np.testing.assert_allclose(found.sel(pair="goga less cesm2-goga"), expected, atol=1e-3)
    expected = release.shared_composite - release.observed_composite
    np.testing.assert_allclose(found.sel(pair="pacemaker less observed"), expected, atol=1e-3)
    planted = WORLD.sst(FREE, (1850, 1899)).mean() + 2 - WORLD.sst(RUN, YEARS).mean()
    assert release.sst_bias.sel(pair="mine less observed").median() == pytest.approx(
        float(planted), abs=0.2
    )
    assert abs(release.sst_bias.sel(pair="goga less observed")).max() < 0.05
    assert release.nudging_mask.max() == 1


def test_the_release_describes_its_variables_and_names_its_missing_parts(release):
    assert "linear" in release.stand_in
    assert all(words in release.headline for words in ("stand-in", "in sample", "SYNTHETIC"))
    assert "the SST of cesm2-goga" in release.lacks
    assert "`climatology`" in release.lacks
    for name, variable in release.variables.items():
        assert variable.attrs["long_name"], name
        assert "units" in variable.attrs or variable.dtype.kind not in "fi", name


def test_a_later_month_reruns_nothing_and_a_model_that_fails_is_left_out(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    WORLD.weather(RUN).monthly((1975, 2011))[:-11].to_netcdf(copy / "height.nc")
    (copy / "tradewind.yaml").write_text(CONFIG.replace("height: my-height", "height: my-sst"))
    outcome = update(copy / "tradewind.yaml", copy / "root")
    assert "my-sst: is not a complete 500 hPa height" in outcome.failures[0].reason
    done = {name for name in named(outcome, "done") if "pacemaker/" in name and "/mine" not in name}
    assert done == {"pacemaker/release"}
    release = tradewind.open(copy / "root", "pacemaker")
    assert "mine" not in release.experiment
    assert "mine (its sources or diagnosis failed)" in release.lacks


def jobs_by_name():
    return {job.name: job for job in build_jobs(parse(CONFIG, "tradewind.yaml").pacemaker)}


def test_only_other_models_and_blocking_are_optional_for_the_release():
    release = jobs_by_name()["pacemaker/release"]
    kept = release.without(dict.fromkeys(release.dependencies(), "failed")).dependencies()
    optional = ("/blocking/", "/mine", "/cesm2-goga", "/cross-validation")
    assert kept == [name for name in release.dependencies() if not any(o in name for o in optional)]
    assert "pacemaker/difference/pacemaker/goga" in kept


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("winters/goga", {"subject", "response"}),
        ("diagnose/goga", {"subject", "observed", "statistics"}),
        ("blocking/mine/1", {"subject", "member", "settings", "reference"}),
        ("release", {"settings", "subjects", "results", "statistics", "outside_mask", "fields"}),
    ],
)
def test_jobs_are_keyed_by_the_field_names_that_stores_already_hold(name, fields):
    assert jobs_by_name()[f"pacemaker/{name}"].model_dump(mode="json").keys() == fields


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[[goga,", "[[gaga,", "`differences` names 'gaga'"),
        ("      mine:", "      goga:", "'goga' is an experiment"),
        ("      mine:", "      observed:", "is the reanalysis' name"),
        ("sst: my-sst", "sst: other", "names 'other', which is not in `sources`"),
        ("    samples: 200", "    fields: {pr: ncep}", "'pr', which no run stores"),
        ("    samples: 200", "    season: JJJ", "does not identify a season"),
        ("{kind: goga}", "{}", "kind: Field required"),
    ],
)
def test_mistakes_in_the_settings_are_refused(old, new, message):
    with pytest.raises(tradewind.TradewindError, match=message):
        parse(CONFIG.replace(old, new), "tradewind.yaml")
