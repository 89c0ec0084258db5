"""Failure and recovery of the flow, on a small synthetic world."""

import json
import os
import pty
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest
import xarray as xr

from tests.commands import SCRIPT, named, tradewind, update
from tradewind.config import load
from tradewind.pacemaker.jobs.experiments import Simulate
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.scheduler.scheduler import Scheduler

CONFIG = """\
root: root
sources:
  ersstv5: {files: ersstv5/sst.mnmean.nc}
  gistemp: {files: gistemp/*.gz}
  ncep: {files: ncep/hgt.mon.mean.nc}
pacemaker:
  {sst: ersstv5, height: ncep, members: 2, record: [1960, 2009], free: {spin_up: 2, years: 30},
   experiments: [pacemaker]}
"""


@pytest.fixture
def config(tmp_path):
    World(ocean_spacing=10, air_spacing=15).write_observations(tmp_path)
    (path := tmp_path / "tradewind.yaml").write_text(CONFIG)
    return path


def plan(config):
    return Scheduler(load(config), Root(config.parent / "root")).run()


def test_a_failure_fails_the_flow_and_the_next_run_does_the_rest(config):
    height = config.parent / "ncep/hgt.mon.mean.nc"
    good = height.read_bytes()
    height.write_text("<html>Service unavailable</html>")
    failed = tradewind("run", config, "--json", ok=False)
    assert "ncep: " + str(height) + ": is not NetCDF" in failed.stderr
    assert "\x1b" not in failed.stderr
    states = {step["name"]: step["state"] for step in json.loads(failed.stdout)["steps"]}
    assert (states["ncep"], states["pacemaker/release"]) == ("failed", "blocked")
    assert not (config.parent / "root/results").exists()
    with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"))) as prefect:
        query = "select state_type from flow_run order by created desc"
        assert prefect.execute(query).fetchone() == ("FAILED",)

    height.write_bytes(good)
    undone = {name for name, state in states.items() if state != "done"}
    assert named(update(config, config.parent / "root"), "done") == undone


def test_a_job_that_crashes_publishes_nothing_and_keeps_the_last_release(config, monkeypatch):
    root = config.parent / "root"
    update(config, root)
    pointer = (root / "results/pacemaker/latest.json").read_bytes()
    config.write_text(CONFIG.replace("members: 2", "members: 3"))
    assert plan(config).steps["pacemaker/run/free/1-3"].reason == "new"
    with monkeypatch.context() as patch:
        patch.setattr(Simulate, "run", lambda *_: 1 / 0)
        (failure,) = update(config, root).failures
    assert (failure.name, failure.reason[:17]) == ("pacemaker/run/free/1-3", "ZeroDivisionError")
    assert (root / "results/pacemaker/latest.json").read_bytes() == pointer
    done = named(update(config, root), "done")
    assert "pacemaker/release" in done
    assert "pacemaker/fit" not in done

    config.write_text(CONFIG)  # the first settings again: their work is still in the store
    assert named(update(config, root), "done") == {"pacemaker/release"}
    assert xr.open_zarr(root / "results/pacemaker/releases/000003.zarr").member.size == 2


def test_a_lost_chunk_stops_the_job_that_reads_it(config):
    root = config.parent / "root"
    update(config, root)
    next(root.glob("datasets/ersstv5/releases/*.zarr/sst/0.0.0")).unlink()
    config.write_text(CONFIG.replace("members: 2", "members: 1"))
    assert "stored copy of ersstv5 is damaged" in update(config, root).failures[0].reason


def test_plan_reports_missing_inputs_and_writes_no_data(config):
    config.write_text(
        CONFIG.replace("ncep/", "absent/") + "enso: {models: X, observations: ersstv5}"
    )
    printed = tradewind("plan", config, ok=False).stdout
    assert "absent/hgt.mon.mean.nc: no such file" in printed
    assert "X has 0 historical member(s)" in printed
    assert not (config.parent / "root/datasets").exists()


def test_a_record_that_misses_a_period_is_named(config):
    config.write_text(CONFIG.replace("2009]", "2030]"))
    reasons = {step.reason for step in update(config, config.parent / "root").failures}
    assert any("ersstv5: the record lacks 2025-01 to 2030-12" in reason for reason in reasons)


def test_a_terminal_gets_a_progress_bar(config):
    ours, theirs = pty.openpty()
    command = [SCRIPT, "convert", "ersstv5/sst.mnmean.nc", "-o", "out.zarr"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=config.parent, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert "━".encode() in shown


def test_an_api_that_does_not_answer_is_named(config):
    failed = tradewind(
        "run",
        config,
        ok=False,
        PREFECT_API_URL="http://127.0.0.1:9/api",
        PREFECT_CLIENT_MAX_RETRIES="0",
    )
    assert "unset PREFECT_API_URL" in failed.stderr


def test_doctor_reports_every_fault_in_one_pass_with_its_remedy(config):
    more = "  era5: {url: 'http://127.0.0.1:9'}\n  ersst5:\n"
    config.write_text(
        CONFIG.replace("  ncep:", more + "  ncep:") + "enso: {models: X, observations: ersstv5}"
    )
    printed = tradewind(
        "doctor", config, "--json", ok=False, CDSAPI_KEY="", CDSAPI_RC=os.devnull
    ).stdout
    checks = {check["check"]: check for check in json.loads(printed)}
    assert {name for name, check in checks.items() if not check["ok"]} == {
        "era5",
        "ersst5",
        "enso models",
    }
    assert "CDSAPI_KEY" in checks["era5"]["detail"]
    assert "choose one of" in checks["ersst5"]["detail"]
    assert checks.keys() >= {"store", "ersstv5", "GPU"}
