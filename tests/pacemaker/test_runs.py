"""The runner and its store, through a plug-in emulator whose steps straddle days and years."""

import json
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from itertools import count
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest
import xarray as xr
from pydantic import ValidationError

from tests.buckets import bucket
from tests.commands import named, update
from tests.fields import make_field, months
from tests.pacemaker import toy
from tests.pacemaker.studies import ingest, study
from tradewind import TradewindError
from tradewind.climate.calendars import climatology
from tradewind.pacemaker.emulator import Member
from tradewind.pacemaker.jobs.graph import run_jobs
from tradewind.pacemaker.recorder import Run
from tradewind.pacemaker.runner import simulate
from tradewind.pacemaker.settings import PacemakerSettings
from tradewind.store.root import Root

KIND = "tests.pacemaker.toy:ToySettings"
TOY = {
    "emulator": {"kind": KIND},
    "members": 2,
    "record": [1990, 1992],
    "adjustment": 1,
    "baseline": [1988, 1995],
    "free": {"spin_up": 1, "years": 2},
}
GOGA = TOY | {"experiments": ["goga"]}
JOB = "pacemaker/run/goga/1-2"
LAT, LON = np.arange(-80, 81, 10), np.arange(0, 360, 10)
ANOMALY = np.sin(np.arange(96) / 5)
OBSERVED = make_field(25 + ANOMALY[:, None, None], LAT, LON, months("1988-01", 96))


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    model = OBSERVED + 5
    return ingest(tmp_path_factory.mktemp("toy"), sst=OBSERVED, model=model, anomalies=model - 30)


@pytest.fixture
def root(ingested, tmp_path):
    toy.stepped.clear()
    return copytree(ingested, tmp_path / "copy")


@pytest.fixture(scope="module")
def complete(ingested, tmp_path_factory):
    root = copytree(ingested, tmp_path_factory.mktemp("complete") / "root")
    return study(root, **TOY, climatology="model", output={"t2m": "daily"})


@pytest.fixture(scope="module")
def goga(ingested, tmp_path_factory):
    return study(copytree(ingested, tmp_path_factory.mktemp("goga") / "root"), **GOGA)


def assert_same(first, second, experiment="goga"):
    for variable, daily in (("sst", False), ("z500", False), ("z500", True)):
        found = first.field(experiment, variable, daily)
        xr.testing.assert_identical(found, second.field(experiment, variable, daily))


def test_each_experiment_has_its_own_sst(complete):
    core, outside = {"lat": 0, "lon": 210}, {"lat": 40, "lon": 330}
    sst = {name: complete.field(name, "sst") for name in complete.settings.chosen}
    assert list(sst) == ["free", "control", "goga", "pacemaker", "pacemaker-other"]
    own = np.tile(climatology(sst["free"].mean("member").sel(core)), 3)
    anomaly = ANOMALY[24:60] - np.tile(ANOMALY.reshape(8, 12).mean(0), 3)
    expected = {
        "control": own,
        "goga": 25 + ANOMALY[24:60],
        "pacemaker": own + anomaly,
        "pacemaker-other": 30 + ANOMALY[24:60],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(sst[name].sel(core), [values, values], atol=0.03)
    spread = {name: float(field.sel(outside).std("member").mean()) for name, field in sst.items()}
    assert {name for name in spread if spread[name] > 0.01} == {
        *("free", "pacemaker", "pacemaker-other")
    }
    assert sst["goga"].sel(lon=30).mean() == pytest.approx(20, abs=0.2)  # land is left alone


def test_stores_are_plain_zarr_with_the_means_of_the_samples(complete):
    (folder,) = complete.folders(JOB)
    times = np.arange("1990", "1993", 6 * toy.HOUR, dtype="datetime64[s]")
    samples = xr.DataArray(toy.t2m(times), {"time": times})
    for frequency, period in (("daily", "D"), ("monthly", "MS")):
        stored = xr.open_zarr(f"{folder}/t2m-{frequency}.zarr", chunks=None)
        expected = samples.resample(time=period).mean()
        assert (stored.time.values == expected.time.values).all()
        np.testing.assert_allclose(stored.t2m[1, :, 0, 0], expected, rtol=1e-6)
    assert (stored.emulator, stored.t2m.units, list(stored.member)) == ("toy", "K", [1, 2])
    z500 = xr.open_zarr(f"{folder}/z500-daily.zarr", chunks=None).z500.sel(time="1991")
    np.testing.assert_array_equal(z500, complete.field("goga", "z500", True, (1991, 1991)))


def test_a_member_does_not_depend_on_its_batch(root, complete):
    spread = study(root, **TOY, members_per_job=1, experiments=["pacemaker"])
    assert "pacemaker/run/pacemaker/2-2" in spread.ran
    for name in ("free", "pacemaker"):
        xr.testing.assert_allclose(
            spread.field(name, "z500", True), complete.field(name, "z500", True)
        )


def test_a_run_that_dies_at_any_write_resumes_to_the_same_bits(root, goga, monkeypatch):
    """Each attempt gets a few writes further than the last, so the deaths fall everywhere."""
    replace, deaths = Root.replace, 0
    for allowed in count(1, 4):
        writes = count()

        def dying(self, path, data, writes=writes, allowed=allowed):
            if next(writes) >= allowed:
                raise KeyboardInterrupt
            replace(self, path, data)

        monkeypatch.setattr(Root, "replace", dying)
        try:
            resumed = study(root, **GOGA)
            break
        except KeyboardInterrupt:
            deaths += 1
    assert deaths > 5
    assert toy.stepped.count(np.datetime64("1989-01-01")) < deaths
    assert resumed.results.artifacts[JOB].files == goga.results.artifacts[JOB].files
    assert_same(resumed, goga)


@pytest.mark.parametrize(
    ("name", "resumes"), [("SIGTERM", "1991-06-16"), ("SIGKILL", "1991-01-03")]
)
def test_sigterm_loses_no_step_and_sigkill_at_most_a_year(root, goga, name, resumes):
    code = f"from tests.pacemaker.studies import study; study({str(root)!r}, **{GOGA})"
    child = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"TOY_SIGNAL": f"1991-06-10 {name}"},
        cwd=Path(__file__).parents[2],
    )
    assert child.returncode == -signal.Signals[name]
    toy.stepped.clear()
    assert_same(study(root, **GOGA), goga)
    assert toy.stepped[0] == np.datetime64(resumes)


def test_under_prefect_its_handler_stays_and_sigterm_loses_no_step(root, goga, monkeypatch):
    """Prefect sends SIGKILL instead if a job has replaced that handler."""
    from prefect.exceptions import TerminationSignal
    from prefect.utilities.engine import can_ack_control_intent, capture_sigterm

    graceful, step = [], toy.Toy.step
    with monkeypatch.context() as patch, capture_sigterm(), pytest.raises(TerminationSignal):
        patch.setenv("TOY_SIGNAL", "1991-06-10 SIGTERM")
        patch.setattr(
            toy.Toy, "step", lambda *a: graceful.append(can_ack_control_intent()) or step(*a)
        )
        study(root, **GOGA)
    assert set(graceful) == {True}
    toy.stepped.clear()
    assert_same(study(root, **GOGA), goga)
    assert toy.stepped[0] == np.datetime64("1991-06-16")


def test_an_extended_run_equals_a_long_one_and_repeats_one_year(root, goga):
    study(root, **GOGA | {"record": [1990, 1990]})
    short = study(root, **GOGA | {"record": [1990, 1991]})
    before = short.field("goga", "z500", True)
    toy.stepped.clear()
    extended = study(root, **GOGA)
    assert str(toy.stepped[0])[:7] == "1991-01"
    assert len(extended.folders(JOB)) == 2
    assert_same(extended, goga)
    xr.testing.assert_identical(short.field("goga", "z500", True), before)


def test_a_revised_forcing_is_not_extended_and_a_new_month_reruns_nothing(tmp_path):
    root = ingest(tmp_path, sst=OBSERVED[:-1])
    section = GOGA | {"baseline": [1993, 1994], "record": [1990, 1991]}
    study(root, **section)
    assert study(ingest(tmp_path, sst=OBSERVED), **section).ran == []
    revised = OBSERVED.copy()
    revised[26] += 1
    toy.stepped.clear()
    study(ingest(tmp_path, sst=revised), **section | {"record": [1990, 1992]})
    assert toy.stepped[0] == np.datetime64("1989-01-01")


def test_a_run_does_not_continue_with_other_weights(root, monkeypatch):
    study(root, **GOGA | {"record": [1990, 1990]})
    monkeypatch.setenv("TOY_WEIGHTS", "b")
    with pytest.raises(TradewindError, match="not those that began this run"):
        study(root, **GOGA)


def test_nan_and_drift_stop_a_member_and_a_wider_limit_resumes_it(root):
    with pytest.raises(TradewindError, match="member 2 stopped at 1990-03-05: z500 is not finite"):
        study(root, **GOGA | {"emulator": {"kind": KIND, "broken_from": "1990-03-05"}})
    warming = TOY | {"emulator": {"kind": KIND, "warming": 4}, "experiments": ["free"]}
    with pytest.raises(TradewindError, match=r"stopped at 1991-0\d: sst has drifted by \+5"):
        study(root, **warming)
    toy.stepped.clear()
    study(root, **warming, max_drift={"sst": 20})
    assert str(toy.stepped[0])[:7] == "1991-01"
    with pytest.raises(TradewindError, match="sst has left the range of -20 to 50 degC"):
        study(root, **warming | {"emulator": {"kind": KIND, "warming": 100}})


def test_a_lost_or_changed_chunk_is_an_error(root):
    run = study(root, **GOGA | {"record": [1990, 1991]})
    folder = Path(run.folders(JOB)[0])
    (folder / "sst-monthly.zarr/sst/1.1.0.0").unlink()
    chunks = folder / "z500-daily.zarr/z500"
    (chunks / "0.3.0.0").write_bytes((chunks / "0.4.0.0").read_bytes())
    assert run.field("goga", "sst", years=(1990, 1990)).notnull().all()
    for variable, daily in (("sst", False), ("z500", True)):
        with pytest.raises(TradewindError, match=f"lost or damaged.*artifacts/{JOB} and run"):
            run.field("goga", variable, daily)
    with pytest.raises(TradewindError, match="the run holds 1990-1991, not 1990-1992"):
        run.field("goga", "z500", years=(1990, 1992))


def test_output_is_written_while_the_next_step_runs():
    emulator, waited = toy.Toy(toy.ToySettings(kind=KIND)), []
    step, begun = emulator.step, threading.Semaphore(0)
    emulator.step = lambda *arguments: (begun.release(), step(*arguments))[1]

    def write(name, frequency, times, maps):
        if not waited:  # January ends in the eighth step, and this holds it until the ninth begins
            waited.append(all(begun.acquire(timeout=60) for _ in range(9)))

    simulate(emulator, Run((Member(1, 0),), 1990, (1990, 1990)), write)
    assert waited == [True]


def test_memory_does_not_grow_with_the_years_of_daily_output(root):
    peaks = []
    for years in (2, 5):
        tracemalloc.start()
        free = {"spin_up": 0, "years": years}
        study(root, **TOY | {"free": free, "experiments": "free", "members": 4, "seed": years})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    one_year = 4 * 365 * toy.GRID.points[0].size * 4
    assert peaks[1] - peaks[0] < one_year


def test_a_run_in_a_bucket_equals_one_in_a_folder(root, tmp_path):
    section = TOY | {"free": {"spin_up": 0, "years": 1}, "experiments": "free", "members": 1}
    with bucket("s3", tmp_path) as url:
        assert_same(study(url, **section), study(root, **section), "free")


def test_an_anomaly_climatology_is_refused_and_goga_needs_global_sst(root, tmp_path):
    other = TOY | {"experiments": ["pacemaker-other"], "record": [1990, 1990]}
    with pytest.raises(TradewindError, match="anomalies: holds anomalies"):
        study(root, **other, climatology="anomalies")
    pacific = ingest(tmp_path, sst=OBSERVED.sel(lat=slice(-30, 30), lon=slice(120, 300)))
    assert study(pacific, **other, climatology="sst").ran
    with pytest.raises(TradewindError, match=r"has SST for only \d+% of the sea"):
        study(pacific, **GOGA)


def test_a_users_mask_file_and_a_box_nudge_where_they_say(root, tmp_path):
    weights = make_field(0, LAT, LON - 180, name="weights", units="1")[0].drop_vars("time").copy()
    weights.loc[30:50, -40:-20] = 1
    weights.T.to_netcdf(path := tmp_path / "mask.nc")
    section = TOY | {"experiments": "pacemaker-other", "climatology": "model", "adjustment": 0}
    section["record"] = [1990, 1990]
    for mask in ({"south": 30, "north": 50, "west": -40, "east": -20}, {"file": str(path)}):
        sst = study(root, **section, mask=mask).field("pacemaker-other", "sst")
        warm = sst.mean(["member", "time"]).to_series().loc[lambda values: values > 25]
        assert warm.index.tolist() == [(40, 330)]
    (weights / 2).to_netcdf(path)
    assert "pacemaker/run/pacemaker-other/1-2" in study(root, **section, mask=mask).ran


def test_a_plug_ins_runs_wait_for_a_request_and_report_the_time_left(tmp_path):
    OBSERVED.to_netcdf(tmp_path / "sst.nc")
    section = GOGA | {"sst": "sst", "height": "sst", "record": [1990, 1990]}
    config = tmp_path / "tradewind.yaml"
    config.write_text(json.dumps({"sources": {"sst": {"files": "sst.nc"}}, "pacemaker": section}))
    assert JOB in named(update(config, tmp_path / "root"), "waiting")
    assert JOB in named(update(config, tmp_path / "root", "on request"), "done")
    config.write_text(config.read_text().replace("[1990, 1990]", "[1990, 1993]"))
    extension = update(config, tmp_path / "root").steps[JOB]
    assert (extension.state, extension.seconds) == ("waiting", 2 * 4 * 60)  # not 1989 again


def test_the_default_graph_is_the_papers_with_the_free_run_first():
    parts = ["lens/r1/sst", "lens/r1/z500", "lens/r2/sst", "lens2/r1/sst"]
    settings = PacemakerSettings(sst="a", height="b", climatology="lens", emulator=KIND)
    jobs = {job.name.removeprefix("pacemaker/"): job for job in run_jobs(settings, parts)}
    runs = {name: (job.first_year, *job.record) for name, job in jobs.items() if "run/" in name}
    assert runs == {
        "run/free/1-10": (1820, 1900, 2009),
        "run/control/1-10": (1899, 1900, 2009),
        "run/goga/1-10": (1899, 1900, 2009),
        "run/pacemaker/1-10": (1890, 1900, 2009),
        "run/pacemaker-other/1-10": (1890, 1900, 2009),
    }
    assert jobs["climatology/other"].datasets == ("lens/r1/sst", "lens/r2/sst")
    assert jobs["climatology/own"].dependencies() == ["pacemaker/run/free/1-10"]
    assert jobs["run/control/1-10"].dependencies() == ["pacemaker/climatology/own"]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"emulator": {"kind": "dlsym"}}, "must be linear, dlesym, or"),
        ({"emulator": {"kind": "absent.module:Settings"}}, "No module named 'absent'"),
        ({"emulator": {"kind": "json:loads"}}, "subclass of EmulatorSettings"),
        ({"emulator": {"kind": KIND, "fit": [1950, 2000]}}, "emulator.fit"),
        ({"output": {"z500": "daily"}}, "the emulator has monthly sst, monthly z500"),
        ({"experiments": ["pacemaker-other"]}, "needs `climatology`"),
        ({"mask": {"south": 5, "north": -5, "west": 0, "east": 9}}, "must be below `north`"),
    ],
)
def test_impossible_settings_are_refused(section, message):
    with pytest.raises(ValidationError, match=message):
        PacemakerSettings(sst="a", height="b", **section)


def test_the_example_emulator_in_the_docs_runs(root, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/emulators.md").read_text()
    (tmp_path / "my_model.py").write_text(page.split("```python\n")[1].split("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    run = study(root, **GOGA | {"emulator": {"kind": "my_model:SlabSettings", "memory": 0.8}})
    z500 = run.field("goga", "z500").sel(lat=0, lon=210, method="nearest")
    weather = z500.values - (5700 + 20 * ANOMALY[24:60])
    assert abs(weather.mean()) < 4 and weather.std() == pytest.approx(10, rel=0.25)
