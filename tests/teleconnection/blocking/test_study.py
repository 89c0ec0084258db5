"""The release's blocking, for an emulator, a reanalysis and models whose answer is known."""

import numpy as np
import pytest
import xarray as xr

import tradewind
from tests.commands import update
from tradewind.synthetic.world import World

YEARS = range(1981, 2001)
CONFIG = """
sources:
  sst: {files: sst.nc}
  reanalysis: {files: reanalysis.nc}
  weak: {files: weak.nc}
  calm: {files: calm.nc}
  monthly: {files: monthly.nc}
pacemaker:
  sst: sst
  height: reanalysis
  record: [1986, 2000]
  members: 2
  experiments: goga
  emulator: {fit: [1981, 2000], daily: true}
  diagnostics:
    samples: 100
    models:
      weak: {kind: goga}
      calm: {kind: goga}
      monthly: {kind: goga}
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, world = tmp_path_factory.mktemp("study"), World(air_spacing=10, ocean_spacing=10)
    weather = world.weather(world.observed())
    heights = xr.concat([weather.daily(year) for year in YEARS], "time").sel(lat=slice(90, -20))
    flicker = xr.DataArray(40 * (np.arange(heights.time.size) // 2 % 2), dims="time")
    fields = {
        "sst": world.sst(world.observed(), (YEARS[0], YEARS[-1])),
        "reanalysis": heights,
        "weak": heights / 2 + 2750,
        "calm": (heights * 0 + 5500 + flicker).convert_calendar("360_day", align_on="year"),
        "monthly": heights.resample(time="MS").mean(),
    }
    for name, field in fields.items():
        field.to_netcdf(folder / f"{name}.nc")
    (folder / "study.yaml").write_text(CONFIG)
    walk = update(str(folder / "study.yaml"), str(folder / "root"))
    assert not walk.failures
    direct = tradewind.blocking(heights.sel(time=slice("1986", None)), season="DJF")
    return tradewind.open(str(folder / "root"), "pacemaker").load(), direct


def test_the_reanalysis_has_the_blocks_that_the_command_finds(study):
    release, direct = study
    seen = release.sel(blocking_run="observed", blocking_basis="own")
    winter = direct.time.dt.year - (direct.time.dt.month < 12)
    winters = 100 * (direct.event_id > 0).groupby(winter.rename("winter")).mean()
    warm, cold = (winters[release.phase.sel(winter=winters.winter) == sign] for sign in (1, -1))
    assert seen.blocking_winters.values.tolist() == [14, len(warm), len(cold)]
    assert seen.blocking_threshold == pytest.approx(direct.threshold.item())
    expected = [part.mean("winter") for part in (winters, warm, cold)]
    np.testing.assert_allclose(seen.blocking_frequency, expected, atol=1e-4)
    np.testing.assert_allclose(seen.blocking_response, expected[1] - expected[2], atol=1e-4)

    ours, theirs = tradewind.blocking_events(release), tradewind.blocking_events(direct)
    assert ours[ours.run == "observed"][theirs.columns].equals(theirs) and len(theirs) > 30
    short = theirs[(theirs.sector == "Pacific") & (theirs.duration < 10)]
    assert seen.blocking_count[0, 0, 0] == len(short) > 0


def test_halved_anomalies_show_only_under_the_reference_threshold(study):
    release, _ = study
    weak, seen = (release.sel(blocking_run=run) for run in ("weak", "observed"))
    assert weak.blocking_threshold == pytest.approx(seen.blocking_threshold.item() / 2, abs=0.01)
    own, reference = weak.blocking_bias.sel(blocking_phase="all")
    assert abs(own).max() < 0.2 and reference.min() < -3
    assert weak.blocking_bias_p_value[0].min() > 0.5 > 0.05 > weak.blocking_bias_p_value[1].min()


def test_an_ensembles_counts_are_those_of_a_mean_member(study):
    release, _ = study
    table = tradewind.blocking_events(release).query("run == 'goga'")
    assert set(table.member) == {"1", "2"} and table.synthetic.all()
    assert table.phase.tolist() == release.phase.sel(winter=table.winter.values).values.tolist()
    counts = release.blocking_count.sel(blocking_run="goga", blocking_phase="all")
    assert counts.sum() == (table.sector != "other").sum() / 2 > 0


def test_a_run_without_blocks_counts_none_and_one_without_days_is_named(study):
    release, _ = study
    assert release.blocking_run.values.tolist() == ["observed", "goga", "weak", "calm"]
    calm = release.sel(blocking_run="calm")
    assert not calm.blocking_count.any() and not calm.blocking_frequency.any()
    assert "blocking of monthly: needs a source of daily Z500" in release.lacks
